#pragma once

#include <buildwarden/model/run.h>

/* Runs --on-finish with the run's JSON on its stdin, and waits. A failure costs a warning. */
void bw_run_on_finish(const char *shell_command, const struct bw_run *run);
