/* Runs, attempts, jobs and logs, in SQLite. No SQL leaves this module. */
#pragma once

#include <buildwarden/model/command.h>
#include <buildwarden/model/timeline.h>

struct bw_history;

enum bw_history_access {
    BW_HISTORY_QUERY,  /* -ENOENT where there is no history yet */
    BW_HISTORY_RECORD, /* creates and migrates */
};

/* A damaged file, or one from a newer release, is refused and left as it is. */
int bw_history_open(enum bw_history_access access, struct bw_history **history,
                    struct bw_error *error);
void bw_history_close(struct bw_history *history);

/* Recording */

/* Adds a queued run. It is durable when this returns. */
int bw_history_enqueue(struct bw_history *history, const struct bw_command *command, int64_t *id,
                       struct bw_error *error);

/* Ends a queued or interrupted run that no supervisor holds; -EBUSY if one does. `cause` may be
 * null. */
int bw_history_abandon(struct bw_history *history, int64_t id, enum bw_status status,
                       const struct bw_cause *cause, struct bw_error *error);

/* Writes one run's events from a thread of its own, and holds the run's lock meanwhile. */
struct bw_recorder;

/*
 * With `*id` 0, adds a run and fills in its id. Otherwise takes up that queued or interrupted run,
 * and returns -EBUSY if it is neither. `history` is the recorder's until it finishes.
 */
int bw_recorder_start(struct bw_history *history, const struct bw_command *command, int64_t *id,
                      struct bw_recorder **recorder, struct bw_error *error);
struct bw_listener *bw_recorder_listener(struct bw_recorder *recorder);

/* Drains, unlocks and frees. Returns the first failure to write, if there was one. */
int bw_recorder_finish(struct bw_recorder *recorder, struct bw_error *error);

/* Queries. A run whose lock is free reads as interrupted. */

#define BW_LATEST_RUN 0

/* With its attempts. -ENOENT, with a message, for an unknown id. */
int bw_history_run(struct bw_history *history, int64_t id, struct bw_run *run,
                   struct bw_error *error);

/* The latest finished run of the same command in the same folder, or -ENOENT. */
int bw_history_previous_run(struct bw_history *history, const struct bw_command *command,
                            struct bw_run *run);

/* Whether credentials were taken out of the stored command, so that it cannot be run as it is. */
bool bw_history_is_redacted(const struct bw_strings *argv);

/* The process that holds the run's lock, or 0. */
pid_t bw_history_supervisor(struct bw_history *history, int64_t id);

/* The build-related variables that the run started with. */
int bw_history_environment(struct bw_history *history, int64_t id, struct bw_strings *env,
                           struct bw_error *error);

int bw_history_timeline(struct bw_history *history, int64_t id, unsigned attempt,
                        struct bw_timeline *timeline, struct bw_error *error);

/* The outputs of jobs that had not ended, or had only just, when the run was last written. */
int bw_history_unsettled_outputs(struct bw_history *history, int64_t id, struct bw_strings *paths,
                                 struct bw_error *error);

/* The `most` newest lessons, one for each key. The caller frees `items`. */
struct bw_lessons bw_history_lessons(struct bw_history *history, size_t most);
