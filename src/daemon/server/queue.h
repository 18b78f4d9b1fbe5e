/* Starts a supervisor for the first ticket in the spool whenever the turn is free. */
#pragma once

#include <uv.h>

#include <buildwarden/daemon.h>

/* The caller fills in the first two fields, and zeroes the rest. */
struct bw_queue {
    uv_loop_t *loop;
    bool use_scopes; /* each run gets a systemd scope, out of reach of the daemon's own unit */

    struct bw_backlog backlog; /* as last seen */
    bool stuck;                /* the first run can be neither started nor failed */
    uv_process_t *supervisor;  /* null also while one from an earlier daemon has the turn */
    int64_t started_id;        /* the run that this daemon started last, */
    size_t started_attempts;   /* and the attempts that it was known to have by then */
};

/* Call it on any news, and every second: only a child's end comes as an event. */
void bw_queue_advance(struct bw_queue *queue);

bool bw_queue_is_idle(const struct bw_queue *queue);

/* Leaves a running supervisor to itself. The loop must run once more. */
void bw_queue_close(struct bw_queue *queue);
