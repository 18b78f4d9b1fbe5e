-- Each build of the last 30 days: how often it ran, and how long it took when it succeeded.
-- sqlite3 -header -column ~/.local/state/buildwarden/history.db < build-times.sql
SELECT cwd,
       command,
       count(*) AS runs,
       sum(status = 'failed') AS failed,
       round(min(CASE status WHEN 'succeeded' THEN duration_s END)) AS fastest_s,
       round(max(CASE status WHEN 'succeeded' THEN duration_s END)) AS slowest_s
FROM runs
WHERE started_at >= datetime('now', '-30 days')
GROUP BY cwd, command
ORDER BY sum(duration_s) DESC;
