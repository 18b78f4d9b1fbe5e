/* What run, rerun and submit share: the run options, and a supervised run in the foreground. */
#pragma once

#include <buildwarden/model/command.h>
#include <buildwarden/model/options.h>
#include <buildwarden/model/run.h>

enum bw_operands {
    BW_OPERANDS_COMMAND, /* the options end at `--`, or at the first word that is not one */
    BW_OPERANDS_RUN,     /* options may follow the operand too */
};

/*
 * Reads each config.json, then the command line, and leaves `optind` at the first operand.
 * Complains by itself. The caller clears `options`, whatever the result.
 */
bool bw_take_run_options(int argc, char **argv, enum bw_operands operands,
                         struct bw_options *options);

/* Where the command begins, behind options that need not be valid. */
int bw_command_index(int argc, char **argv);

/* The command that the options left over, here and in this environment. Complains by itself. */
bool bw_take_command(int argc, char **argv, struct bw_command *command);

/* What can be seen to be amiss before the command starts. */
struct bw_strings bw_launch_warnings(const struct bw_command *command);

struct bw_launch {
    const struct bw_command *command; /* as typed; it starts in its own folder and environment */
    const struct bw_options *options;
    const struct bw_changes *earned; /* fixes to start with, or null */
    int64_t run_id;         /* a queued or interrupted run to take up where it left off, or 0 */
    struct bw_run *outcome; /* if not null, gets the run, and --on-finish is left to the caller */

    /* As in struct bw_assignment */
    bool (*will_resume)(int64_t run_id);
    int guarded_fd;
};

/* Supervises the command, and returns how it ended. */
struct bw_exit bw_launch(const struct bw_launch *launch);

/* Dies of the same signal, if it was one, and otherwise returns the status for main(). */
int bw_exit_like(struct bw_exit exit);
