/* What to do about a cause. */
#pragma once

#include <buildwarden/model/changes.h>

struct bw_plan {
    bool retry;
    struct bw_changes changes; /* new with this plan */
    char *refusal;             /* why a known remedy is not applied, or null */
    char *cost;                /* "this recompiles everything", or null */
    char *permanent;           /* how to keep the fix without buildwarden, or null */
    char *feature_lost;        /* "NCCL", where the changes switch a feature off, or null */
};

#define bw_autoplan BW_CLEANUP(bw_plan_clear)

void bw_plan_clear(struct bw_plan *plan);
