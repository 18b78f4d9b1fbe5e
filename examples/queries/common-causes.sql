-- Why attempts fail, and how often the run succeeded all the same.
-- sqlite3 -header -column ~/.local/state/buildwarden/history.db < common-causes.sql
SELECT cause_kind,
       cause_rule,
       count(*) AS failures,
       sum(runs.status = 'succeeded') AS repaired,
       round(sum(attempts.duration_s) / 60, 1) AS minutes_spent
FROM attempts
JOIN runs ON runs.id = attempts.run_id
WHERE cause_kind IS NOT NULL
GROUP BY cause_kind, cause_rule
ORDER BY failures DESC;
