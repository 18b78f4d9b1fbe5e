#include "ranking.h"

#include <stdlib.h>

#include "curve.h"

/* It holds memory that only its own end can free. */
static bool is_pinned(const struct bw_policy_job *job)
{
    return !job->rerunnable && job->bytes >= BW_NOTABLE_BYTES;
}

static int larger_first(uint64_t a, uint64_t b)
{
    return (a < b) - (a > b);
}

static int earlier_first(const struct bw_policy_job *a, const struct bw_policy_job *b)
{
    return (a > b) - (a < b);
}

static int compare_started(const void *first, const void *second)
{
    const struct bw_policy_job *a = *(struct bw_policy_job *const *)first;
    const struct bw_policy_job *b = *(struct bw_policy_job *const *)second;
    return larger_first(is_pinned(a), is_pinned(b))
               ?: larger_first(a->cpu_ms, b->cpu_ms)
               ?: earlier_first(a, b);
}

void bw_rank_started(struct bw_policy_job **jobs, size_t count)
{
    qsort(jobs, count, sizeof *jobs, compare_started);
}

static uint64_t weight(const struct bw_policy_job *job)
{
    const struct bw_curve *curve = &job->forecast.curve;
    return job->forecast.basis >= BW_BASIS_LOST_TRY ? bw_curve_peak(curve) / BW_MIB * curve->cpu_ms
                                                    : 0;
}

static int compare_held(const void *first, const void *second)
{
    const struct bw_policy_job *a = *(struct bw_policy_job *const *)first;
    const struct bw_policy_job *b = *(struct bw_policy_job *const *)second;
    return larger_first(weight(a), weight(b)) ?: earlier_first(a, b);
}

void bw_rank_held(struct bw_policy_job **jobs, size_t count)
{
    qsort(jobs, count, sizeof *jobs, compare_held);
}

/* How much of its work `follower` can do in the memory that `leader` leaves. */
static uint64_t overlap_ms(const struct bw_policy_job *leader, const struct bw_policy_job *follower,
                           uint64_t budget_bytes)
{
    uint64_t room = bw_less(budget_bytes, bw_curve_peak(&leader->forecast.curve));
    return BW_MIN(bw_curve_time_within(&follower->forecast.curve, room),
                  leader->forecast.curve.cpu_ms);
}

void bw_rank_candidates(struct bw_policy_job **jobs, size_t count, uint64_t budget_bytes)
{
    bw_rank_held(jobs, count);
    if (count < 2 || weight(jobs[1]) == 0)
        return;

    /* With too little else to fill the gaps, the two heaviest are each other's only company. */
    struct bw_policy_job *first = jobs[0], *second = jobs[1];
    uint64_t filler_ms = 0;
    for (size_t i = 2; i < count; i++)
        filler_ms += jobs[i]->forecast.curve.cpu_ms;
    if (filler_ms < first->forecast.curve.cpu_ms &&
        overlap_ms(second, first, budget_bytes) > overlap_ms(first, second, budget_bytes)) {
        jobs[0] = second;
        jobs[1] = first;
    }
}
