/*
 * What the parts of a supervisor share. The run is written as plain sequential code, which turns
 * the loop whenever it has to wait; callbacks only note what happened.
 */
#pragma once

#include <buildwarden/govern.h>
#include <buildwarden/supervise.h>
#include <buildwarden/swap.h>

#include "child.h"
#include "input.h"
#include "relay.h"

#define BW_FOR_EVER_MS UINT64_MAX

struct bw_supervisor {
    uv_loop_t loop;
    uv_timer_t timer;
    struct bw_signals signals;
    struct bw_relay relay;
    struct bw_child child;

    int stop_signal; /* the first that asked the run to stop, or 0 */
    uint64_t stop_signal_at_ms;

    /* Within a run */
    const struct bw_assignment *assignment;
    struct bw_run *run;
    struct bw_input_mark input;
    struct bw_governor *governor;
    struct bw_governor_host governor_host;
    struct bw_swap *swap;
    struct bw_swap_listener swap_listener;
    bool lease_is_pending;
    uint64_t leased_bytes; /* by the latest answer */
    struct bw_error lease_refusal;
};

/* Runs the loop until something has happened, or for `limit_ms` at most. */
void bw_supervisor_turn(struct bw_supervisor *supervisor, uint64_t limit_ms);

/* Has the guardian end the build, daemons apart. */
void bw_supervisor_end_build(struct bw_supervisor *supervisor);

void bw_supervisor_publish_run(struct bw_supervisor *supervisor, enum bw_event_type type);

/* Adds an attempt to the run, and fills in all but its plan. */
enum bw_verdict bw_attempt_make(struct bw_supervisor *supervisor);
