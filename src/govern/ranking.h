/* Which jobs come first, when there is not the memory or the cores for them all. */
#pragma once

#include "policy.h"

/* The first is the leader, which always runs. The last is the one whose loss costs least. */
void bw_rank_started(struct bw_policy_job **jobs, size_t count);

/* Long, heavy jobs go early, while there are still light ones to fill the gaps around them. */
void bw_rank_held(struct bw_policy_job **jobs, size_t count);

/* The same, for when nothing is running and the first of them will lead. */
void bw_rank_candidates(struct bw_policy_job **jobs, size_t count, uint64_t budget_bytes);
