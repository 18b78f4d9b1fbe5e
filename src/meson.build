core_sources = files(
  'sys/base.c', 'sys/board.c', 'sys/cgroup.c', 'sys/detach.c', 'sys/file.c', 'sys/gauges.c',
  'sys/memory.c', 'sys/oom.c', 'sys/paths.c', 'sys/process.c', 'sys/strings.c', 'sys/text.c',
  'sys/units.c',

  'model/cause.c', 'model/changes.c', 'model/changes_json.c', 'model/command.c', 'model/event.c',
  'model/job.c', 'model/json.c', 'model/options.c', 'model/plan.c', 'model/program.c',
  'model/run.c', 'model/timeline.c', 'model/tool.c', 'model/variables.c',

  'diagnose/check.c', 'diagnose/finding.c', 'diagnose/index.c', 'diagnose/keywords.c',
  'diagnose/literals.c', 'diagnose/matcher.c', 'diagnose/pattern.c', 'diagnose/progress.c',
  'diagnose/reader.c', 'diagnose/rule.c', 'diagnose/rules.c', 'diagnose/splitter.c',
  'diagnose/template.c', 'diagnose/verdict.c', 'diagnose/window.c',

  'doctor/build.c', 'doctor/cmake_cache.c', 'doctor/cuda.c', 'doctor/exam.c', 'doctor/machine.c',
  'doctor/storage.c', 'doctor/submodules.c', 'doctor/systemd.c', 'doctor/variables.c',

  'govern/arguments.c', 'govern/bazel.c', 'govern/budget.c', 'govern/census.c',
  'govern/compilers.c', 'govern/curve.c', 'govern/forecast.c', 'govern/gate_server.c',
  'govern/gated.c', 'govern/governor.c', 'govern/job.c', 'govern/moves.c', 'govern/outlook.c',
  'govern/policy.c', 'govern/post.c', 'govern/pulse.c', 'govern/ranking.c', 'govern/recipe.c',
  'govern/rivals.c', 'govern/round.c', 'govern/snapshot.c', 'govern/stall.c', 'govern/table.c',
  'govern/ungated.c', 'govern/verdict.c',

  'history/batch.c', 'history/database.c', 'history/date.c', 'history/estimate.c',
  'history/job_rows.c', 'history/journal.c', 'history/lessons.c', 'history/lifecycle.c',
  'history/live.c', 'history/lock.c', 'history/log_file.c', 'history/log_parts.c',
  'history/log_reader.c', 'history/log_writer.c', 'history/open.c', 'history/outcome.c',
  'history/prune.c', 'history/recorder.c', 'history/runs.c', 'history/schema.c',
  'history/secrets.c', 'history/spans.c', 'history/thinned_samples.c', 'history/timeline.c',
  'history/variables.c', 'history/worker.c',

  'remedy/blame.c', 'remedy/cmake_cache.c', 'remedy/cmake_tree.c', 'remedy/cmake_update.c',
  'remedy/damaged.c', 'remedy/decide.c', 'remedy/decide_memory.c', 'remedy/decide_variables.c',
  'remedy/explain.c', 'remedy/jobs_flags.c', 'remedy/jobs_variables.c', 'remedy/pyenv.c',
  'remedy/remedy.c', 'remedy/reuse.c', 'remedy/rlimit.c', 'remedy/shell.c', 'remedy/survey.c',
  'remedy/flag.c', 'remedy/folders.c', 'remedy/words.c',

  'report/chart.c', 'report/html.c', 'report/insights.c', 'report/page.c', 'report/page_data.c',
  'report/phase.c', 'report/replay.c', 'report/trace.c',

  'swap/client.c', 'swap/config.c', 'swap/connect.c', 'swap/folder.c', 'swap/protocol.c',

  'supervise/attempt.c', 'supervise/channel.c', 'supervise/child.c', 'supervise/evidence.c',
  'supervise/guardian.c', 'supervise/input.c', 'supervise/interleave.c', 'supervise/ladder.c',
  'supervise/outlet.c',
  'supervise/pty.c', 'supervise/relay.c', 'supervise/retry.c', 'supervise/signals.c',
  'supervise/start.c', 'supervise/supervisor.c',

  'daemon/client.c', 'daemon/files.c', 'daemon/ninja_log.c', 'daemon/protocol.c', 'daemon/resume.c',
  'daemon/spool.c', 'daemon/start.c', 'daemon/ticket.c',
)

cli_sources = files(
  'cli/cancel.c', 'cli/cause_text.c', 'cli/cli.c', 'cli/configuration.c', 'cli/diagnose.c',
  'cli/doctor.c', 'cli/history.c', 'cli/launch.c', 'cli/log.c', 'cli/log_view.c', 'cli/main.c',
  'cli/on_finish.c', 'cli/prune.c', 'cli/report.c', 'cli/rerun.c', 'cli/rules.c', 'cli/run.c',
  'cli/run_options.c', 'cli/run_text.c', 'cli/show.c', 'cli/status.c', 'cli/submit.c',
  'cli/status_json.c', 'cli/take_up.c', 'cli/terminal.c', 'cli/wait.c',
)

daemon_sources = files(
  'daemon/server/door.c', 'daemon/server/main.c', 'daemon/server/manager.c',
  'daemon/server/queue.c',
)

swap_helper_sources = files(
  'swap/helper/caller.c', 'swap/helper/main.c', 'swap/helper/swapfile.c',
)

# The gate takes its own copies of the few helpers that it needs, and the linker drops the rest.
gate_sources = files(
  'gate/capture.c', 'gate/gate.c', 'gate/keeper.c', 'gate/leavings.c', 'gate/link.c',
  'gate/waits.c', 'model/program.c', 'sys/base.c', 'sys/file.c', 'sys/oom.c', 'sys/strings.c',
  'sys/text.c',
)
