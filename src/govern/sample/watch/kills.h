/* Which of the kernel's kills befell the build. It counts them, but does not say whose. */
#pragma once

#include "../jobs.h"

struct bw_kills {
    uint64_t counted;    /* by the kernel, at the last sample */
    uint64_t counted_ms; /* when that last rose */
    uint64_t unclaimed;
};

/*
 * True if a notable process of the build went as the kernel counted a kill. `victim` is then its
 * job, or null if it had none.
 */
bool bw_kills_claim(struct bw_kills *kills, const struct bw_memory *memory,
                    const struct bw_jobs *jobs, const struct bw_tree *tree,
                    struct bw_live_job **victim);
