/*
 * The policy: a pure function from a snapshot to moves. It reads no clock and no file, so the same
 * code runs live, under test and in a replay.
 */
#pragma once

#include "forecast.h"

/* Ending or pausing a process smaller than this would gain nothing worth having. */
#define BW_NOTABLE_BYTES (16 * BW_MIB)

enum bw_move {
    BW_MOVE_NONE,
    BW_MOVE_START,
    BW_MOVE_PAUSE,
    BW_MOVE_RESUME,
    BW_MOVE_EVICT,     /* end it, to be run again in place */
    BW_MOVE_SACRIFICE, /* end it for good, before the kernel picks a worse victim */
    BW_MOVE_GIVE_UP,   /* it does not fit, even alone */
};

struct bw_policy_job {
    enum bw_job_state state;
    bool rerunnable;
    bool idle;     /* running, but using no CPU: its core is free for another */
    bool released; /* let go because everything was stuck: leave it running */
    unsigned evictions;
    unsigned kills;
    uint64_t bytes;       /* in RAM and in swap */
    uint64_t grown_bytes; /* lately: older growth fades as the job works on */
    uint64_t cpu_ms;      /* of this try: what ending it would lose */
    struct bw_forecast forecast;

    enum bw_move move; /* the answer */
};

/* Takes in a sample of a job that has started. Its CPU time never goes back. */
void bw_policy_observe(struct bw_policy_job *job, uint64_t cpu_ms, uint64_t bytes);

#define BW_SMALLEST_LEASE_BYTES (256 * BW_MIB)

enum bw_lease {
    BW_LEASE_UNAVAILABLE,
    BW_LEASE_AVAILABLE,
    BW_LEASE_PENDING,
};

/* How this build stands to other supervised builds that share its memory. */
enum bw_standing {
    BW_STANDING_ALONE,
    BW_STANDING_SENIOR,   /* they give way to it */
    BW_STANDING_JUNIOR,   /* even its first job must fit */
    BW_STANDING_YIELDING, /* a senior is out of memory now: give some up */
};

/* The limits are on the sum of the jobs' bytes. */
struct bw_snapshot {
    /* RAM less the reserve, or --memory. Jobs are planned to fit in this. */
    uint64_t budget_bytes;
    /* The same with free swap. Above it, stopped jobs have nowhere to go. */
    uint64_t evict_above_bytes;
    /* A little more, out of the reserve, for a job that should finish or holds up no other. */
    uint64_t tolerated_bytes;
    /* Like evict_above_bytes, whatever the user's options. Above it, more swap would help. */
    uint64_t lease_above_bytes;
    /* All the RAM and swap but a floor. Above it the kernel strikes, or the machine freezes. */
    uint64_t ceiling_bytes;
    /* No limit, unless even the first job must fit around other programs. */
    uint64_t first_job_bytes;

    uint64_t margin_bytes; /* how much the jobs can grow before the next snapshot */
    unsigned cores;

    bool settling; /* memory is on its way back from a process that has ended */
    bool thrashing;
    bool stuck;    /* no job has progressed for a while */
    bool squeezed; /* other programs have taken memory that they may give back */
    bool draining; /* start nothing: it is another build's turn */
    enum bw_lease lease;
    enum bw_standing standing;

    struct bw_policy_job *jobs; /* by arrival */
    size_t job_count;
};

struct bw_decision {
    uint64_t lease_bytes;  /* swap to ask for now */
    uint64_t growth_bytes; /* how much more the started jobs are expected to take */
    uint64_t leeway_bytes; /* the least that a job may grow before it must be looked at again */
    bool out_of_memory;    /* the leader has been stopped for want of memory */
};

/* Sets each job's `move`. */
struct bw_decision bw_policy_decide(const struct bw_snapshot *snapshot);
