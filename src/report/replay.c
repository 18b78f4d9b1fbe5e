#include "replay.h"

#include <stdlib.h>

#include "phase.h"

struct slot {
    uint64_t free_at_ms;
    uint64_t bytes;
};

/* A job with several threads has more CPU time than wall time, and one too brief to sample none. */
static uint64_t length_ms(const struct bw_job_trace *job, enum bw_pace pace)
{
    if (pace == BW_PACE_AS_RECORDED || job->cpu_ms == 0)
        return job->run_ms;
    return BW_MIN(job->cpu_ms, job->run_ms);
}

static struct slot *first_free(struct slot *slots, unsigned count)
{
    struct slot *first = slots;
    for (struct slot *slot = slots; slot < slots + count; slot++)
        if (slot->free_at_ms < first->free_at_ms)
            first = slot;
    return first;
}

static uint64_t bytes_in_use(const struct slot *slots, unsigned count, uint64_t at_ms)
{
    uint64_t bytes = 0;
    for (const struct slot *slot = slots; slot < slots + count; slot++)
        if (slot->free_at_ms > at_ms)
            bytes += slot->bytes;
    return bytes;
}

struct bw_replay bw_replay(const struct bw_timeline *timeline, uint64_t duration_ms, unsigned slots,
                           enum bw_pace pace)
{
    bw_autofree struct slot *table = bw_alloc(slots, sizeof *table);
    struct bw_replay replay = {0};
    uint64_t now_ms = 0;           /* in the replay */
    uint64_t recorded_busy_ms = 0; /* until when, in the timeline, some job was under way */

    for (size_t i = 0; i < timeline->job_count; i++) {
        const struct bw_job_trace *job = &timeline->jobs[i];
        if (bw_arrival_ms(job) >= recorded_busy_ms)
            now_ms = replay.duration_ms + bw_arrival_ms(job) - recorded_busy_ms;
        recorded_busy_ms = BW_MAX(recorded_busy_ms, bw_departure_ms(job));

        struct slot *slot = first_free(table, slots);
        now_ms = BW_MAX(now_ms, slot->free_at_ms);
        uint64_t bytes = bytes_in_use(table, slots, now_ms) + job->peak_bytes;
        *slot = (struct slot){now_ms + length_ms(job, pace), job->peak_bytes};
        replay.peak_bytes = BW_MAX(replay.peak_bytes, bytes);
        replay.duration_ms = BW_MAX(replay.duration_ms, slot->free_at_ms);
    }
    replay.duration_ms += bw_less(duration_ms, recorded_busy_ms);
    return replay;
}

static int compare_bytes(const void *a, const void *b)
{
    uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;
    return (left > right) - (left < right);
}

/* The median, because a sample pairs a second's peak with one moment's headroom. */
uint64_t bw_available_bytes(const struct bw_timeline *timeline)
{
    size_t count = timeline->sample_count;
    bw_autofree uint64_t *totals = bw_alloc(count + 1, sizeof *totals);
    for (size_t i = 0; i < count; i++)
        totals[i] = bw_ram_within_reach(&timeline->samples[i].sample);
    qsort(totals, count, sizeof *totals, compare_bytes);
    return totals[count / 2];
}

uint64_t bw_overhead_bytes(const struct bw_timeline *timeline)
{
    const struct bw_timed_sample *samples = timeline->samples;
    size_t count = timeline->sample_count;
    bw_autofree uint64_t *of_jobs = bw_alloc(count + 1, sizeof *of_jobs);

    size_t first = 0;
    for (size_t j = 0; j < timeline->job_count; j++) {
        const struct bw_job_trace *job = &timeline->jobs[j];
        while (first < count && samples[first].at_ms < bw_arrival_ms(job))
            first++;
        /* The first sample after a job has left still remembers it. */
        for (size_t i = first;
             i < count && (i == first || samples[i - 1].at_ms <= bw_departure_ms(job)); i++)
            of_jobs[i] += job->peak_bytes;
    }

    uint64_t most = 0;
    for (size_t i = 0; i < count; i++)
        most = BW_MAX(most, bw_less(samples[i].sample.build_bytes, of_jobs[i]));
    return most;
}
