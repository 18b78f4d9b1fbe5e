/* A run and its attempts: the child, its output, its signals, and what follows a failure. */
#pragma once

#include <buildwarden/diagnose.h>
#include <buildwarden/model/command.h>
#include <buildwarden/model/event.h>
#include <buildwarden/model/options.h>

/* The rule of a cause which says that the command never started. */
#define BW_RULE_CANNOT_START "cannot-start"

struct bw_supervisor;

/*
 * Takes over this process's signals and standard streams, so there is one at a time. Make it before
 * opening any file, which could otherwise take the place of a closed stream.
 */
int bw_supervisor_new(struct bw_supervisor **made, struct bw_error *error);

/* All of it is borrowed. */
struct bw_assignment {
    const struct bw_command *command; /* as typed */
    const struct bw_options *options;
    struct bw_rules *rules; /* the built-in ones are added at the first output */
    const struct bw_lessons *lessons;
    struct bw_listener *listener;                    /* gets every event */
    bool (*is_behind)(struct bw_listener *listener); /* with the output, which then has to wait */

    /* Null unless detached. Where it is true, a signal is a shutdown, and does not cancel the run.
     */
    bool (*will_resume)(int64_t run_id);
    /* 0, or a descriptor, such as a lock, to keep open until the build is gone, even if we die. */
    int guarded_fd;
    struct bw_strings set_aside; /* borrowed: files that a resume has renamed, to be made again */
};

/* Adds attempts to `run`, after those and with the changes that it has already, until it ends. */
void bw_supervisor_run(struct bw_supervisor *supervisor, const struct bw_assignment *assignment,
                       struct bw_run *run);

/* Whole lines of our own for stderr, put between the build's lines. Never blocks. */
void bw_supervisor_say(struct bw_supervisor *supervisor, const char *lines);

/* Gives the signals back, and waits until the output has been taken. */
void bw_supervisor_free(struct bw_supervisor *supervisor);

struct bw_history;

/* Before a new run: if the last in its folder vanished, says what is known, and tidies after it. */
void bw_see_to_aftermath(struct bw_history *history, const struct bw_command *command,
                         struct bw_listener *listener);

/* As a container's first process: stays behind as its init, and returns in a child. */
void bw_leave_process_one(void);

/* Whether this process is part of a build that the same user's buildwarden supervises. */
bool bw_is_supervised(void);

/* Becomes the command. Where it cannot, says why in `error` and returns a shell's status. */
int bw_become(const struct bw_command *command, struct bw_error *error);
