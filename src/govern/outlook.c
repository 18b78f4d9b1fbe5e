#include "outlook.h"

#include "curve.h"

#define SHORTEST_SLICE_MS UINT64_C(50)
#define NEWBORN_BYTES (32 * BW_MIB)

/* Jobs do not keep in step: after `ms`, each may be this far ahead of its forecast, or behind. */
static uint64_t drift(uint64_t ms)
{
    return ms / 32;
}

static bool has_outlived_forecast(const struct bw_policy_job *job)
{
    const struct bw_curve *curve = &job->forecast.curve;
    if (job->forecast.basis == BW_BASIS_KNOWN)
        return job->cpu_ms >= 2 * (uint64_t)curve->cpu_ms;
    return job->cpu_ms >= curve->cpu_ms || job->bytes > bw_curve_peak(curve);
}

/*
 * With no forecast, a job that can be evicted is given the benefit of the doubt, since the core
 * would otherwise idle: it will grow a little longer as it has lately. One that cannot may yet
 * triple, if nothing at all is known of the build.
 */
static uint64_t open_ended_demand(const struct bw_policy_job *job)
{
    uint64_t bytes = BW_MAX(job->bytes, NEWBORN_BYTES);
    if (job->rerunnable)
        return bytes + BW_MIN(job->grown_bytes, bytes / 8);
    return job->forecast.basis == BW_BASIS_NONE ? 3 * bytes : bytes + bytes / 2;
}

/* Where on its curve the job is. One that is running late is taken to be in its last slice. */
static uint64_t position_ms(const struct bw_policy_job *job)
{
    uint64_t length_ms = job->forecast.curve.cpu_ms;
    return BW_MIN(job->cpu_ms, length_ms - length_ms / BW_CURVE_POINTS - 1);
}

static void forecast_demand(const struct bw_outlook *outlook, const struct bw_policy_job *job,
                            uint64_t demand[BW_OUTLOOK_SLICES])
{
    if (has_outlived_forecast(job)) {
        for (size_t i = 0; i < BW_OUTLOOK_SLICES; i++)
            demand[i] = open_ended_demand(job);
        return;
    }
    const struct bw_curve *curve = &job->forecast.curve;
    uint64_t now_ms = position_ms(job);
    uint64_t excess = bw_less(job->bytes, bw_curve_most(curve, 0, now_ms + 4 * drift(now_ms)));
    for (size_t i = 0; i < BW_OUTLOOK_SLICES; i++) {
        uint64_t from_ms = i * outlook->slice_ms, to_ms = from_ms + outlook->slice_ms;
        uint64_t most =
            bw_curve_most(curve, now_ms + from_ms - drift(from_ms),
                          i + 1 < BW_OUTLOOK_SLICES ? now_ms + to_ms + drift(to_ms) : UINT64_MAX);
        demand[i] = most > 0 ? BW_MAX(most + excess, job->bytes) : 0;
    }
}

struct bw_outlook bw_outlook_new(const struct bw_snapshot *snapshot)
{
    uint64_t longest_ms = 0;
    for (size_t i = 0; i < snapshot->job_count; i++) {
        const struct bw_policy_job *job = &snapshot->jobs[i];
        if (job->state != BW_JOB_HELD && !has_outlived_forecast(job))
            longest_ms = BW_MAX(longest_ms, job->forecast.curve.cpu_ms - position_ms(job));
    }
    uint64_t slice_ms = (longest_ms + 2 * drift(longest_ms)) / (BW_OUTLOOK_SLICES - 1) + 1;
    return (struct bw_outlook){
        .budget_bytes = bw_less(snapshot->budget_bytes, snapshot->margin_bytes),
        .slice_ms = BW_MAX(slice_ms, SHORTEST_SLICE_MS),
    };
}

bool bw_outlook_fits(const struct bw_outlook *outlook, const struct bw_policy_job *job)
{
    uint64_t demand[BW_OUTLOOK_SLICES];
    forecast_demand(outlook, job, demand);
    for (size_t i = 0; i < BW_OUTLOOK_SLICES; i++) {
        /* A job that is too big for the budget still fits where it has the machine to itself. */
        uint64_t booked = outlook->booked_bytes[i];
        if (demand[i] > 0 && booked > 0 && booked + demand[i] > outlook->budget_bytes)
            return false;
    }
    return true;
}

uint64_t bw_outlook_peak(const struct bw_outlook *outlook)
{
    uint64_t peak = 0;
    for (size_t i = 0; i < BW_OUTLOOK_SLICES; i++)
        peak = BW_MAX(peak, outlook->booked_bytes[i]);
    return peak;
}

uint64_t bw_outlook_lasting_room(const struct bw_outlook *outlook)
{
    return bw_less(outlook->budget_bytes, bw_outlook_peak(outlook));
}

void bw_outlook_book_run(struct bw_outlook *outlook, const struct bw_policy_job *job)
{
    uint64_t demand[BW_OUTLOOK_SLICES];
    forecast_demand(outlook, job, demand);
    for (size_t i = 0; i < BW_OUTLOOK_SLICES; i++)
        outlook->booked_bytes[i] += demand[i];
}

void bw_outlook_book_wait(struct bw_outlook *outlook, uint64_t bytes)
{
    for (size_t i = 0; i < BW_OUTLOOK_SLICES; i++)
        outlook->booked_bytes[i] += bytes;
}
