/* The job table: every job that has arrived and not yet ended. */
#pragma once

#include <buildwarden/model/event.h>

#include "census.h"
#include "curve.h"
#include "policy.h"
#include "recipe.h"

struct bw_keeper;

enum bw_fate {
    BW_FATE_OPEN,
    BW_FATE_EVICTED,   /* to be run again */
    BW_FATE_CONDEMNED, /* ended by the governor or the build tool, for good */
};

struct bw_entry {
    struct bw_policy_job now; /* what the policy sees */
    struct bw_job record;     /* what listeners see */
    struct bw_recipe recipe;
    struct bw_process_id root; /* the keeper, or without the gate the driver itself */
    struct bw_keeper *keeper;  /* null without the gate */
    struct bw_track track;
    enum bw_fate fate;
    uint64_t state_since_ms, try_since_ms;
    unsigned sleepy_samples; /* in a row, with none of its processes runnable */
    bool announced;          /* a job that only waits for a core is not news */
    bool warned;             /* of being larger than --memory */
};

struct bw_table {
    struct bw_entry **entries; /* by arrival */
    size_t count;
    uint64_t jobs_announced;
    struct bw_census census;
    struct bw_counters counters;
    struct bw_listener *listener;
};

/* What one measurement found across the build. */
struct bw_totals {
    uint64_t job_bytes, job_swapped_bytes;
    uint64_t tool_bytes;    /* of the jobs' ancestors, which give nothing back until the jobs end */
    uint64_t sibling_bytes; /* of everything else, such as a code generator */
    uint64_t waiting_bytes; /* of held jobs' keepers: 12 MiB each under clang */
    uint64_t grown_bytes, cpu_ms; /* by the jobs, since the last measurement */
    uint64_t major_faults;        /* of the running jobs' present processes */
    bool settling;
};

/* The job starts out held. The table takes over `recipe`. */
struct bw_entry *bw_table_add(struct bw_table *table, struct bw_process_id root,
                              struct bw_recipe recipe, struct bw_forecast forecast);
struct bw_entry *bw_table_find(const struct bw_table *table, pid_t root);

/* Keeps the job's accounts, and tells the listener. */
void bw_table_set_state(struct bw_table *table, struct bw_entry *job, enum bw_job_state state);

/* The try is lost: its time is written off, and its curve goes into the forecast. */
void bw_table_hold_again(struct bw_table *table, struct bw_entry *job);

/* Frees the job. `lesson` may be null. */
void bw_table_retire(struct bw_table *table, struct bw_entry *job, enum bw_job_state end,
                     const struct bw_lesson *lesson);

/* Gives each member of the census to its job, and each job the sum of its members. */
struct bw_totals bw_table_measure(struct bw_table *table);

size_t bw_table_count(const struct bw_table *table, enum bw_job_state state);
uint64_t bw_table_bytes(const struct bw_table *table);
void bw_table_signal(const struct bw_table *table, const struct bw_entry *job, int signal_number);
