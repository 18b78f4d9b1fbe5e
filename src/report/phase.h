/* Jobs and samples, as the charts and the trace show them. */
#pragma once

#include <buildwarden/model/timeline.h>

/* A wait shorter than this is not worth telling of. */
#define BW_LEAST_WAIT_MS 100

enum bw_phase {
    BW_PHASE_HELD,
    BW_PHASE_RUNNING,
    BW_PHASE_PAUSED,
    BW_PHASE_LOST, /* running, in a try that was then evicted or killed */
    BW_PHASE_FAILED,
};

enum bw_phase bw_phase_of(const struct bw_job_trace *job, size_t span);
const char *bw_phase_name(enum bw_phase phase);

static inline uint64_t bw_arrival_ms(const struct bw_job_trace *job)
{
    return job->spans[0].start_ms;
}

static inline uint64_t bw_departure_ms(const struct bw_job_trace *job)
{
    return job->spans[job->span_count - 1].end_ms;
}

/* The RAM that the build had or could have taken. Its own figure includes what is in swap. */
static inline uint64_t bw_ram_within_reach(const struct bw_sample *sample)
{
    return sample->headroom_bytes > 0 ? sample->build_bytes + sample->headroom_bytes
                                      : bw_less(sample->build_bytes, sample->swapped_bytes);
}
