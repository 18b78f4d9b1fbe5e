#include "phase.h"

enum bw_phase bw_phase_of(const struct bw_job_trace *job, size_t span)
{
    enum bw_job_state state = job->spans[span].state;
    if (state == BW_JOB_HELD)
        return BW_PHASE_HELD;
    if (state == BW_JOB_PAUSED)
        return BW_PHASE_PAUSED;

    for (size_t later = span + 1; later < job->span_count; later++)
        if (job->spans[later].state == BW_JOB_HELD)
            return BW_PHASE_LOST;
    return job->state == BW_JOB_FAILED ? BW_PHASE_FAILED : BW_PHASE_RUNNING;
}

const char *bw_phase_name(enum bw_phase phase)
{
    static const char *const names[] = {
        [BW_PHASE_HELD] = "held", [BW_PHASE_RUNNING] = "running", [BW_PHASE_PAUSED] = "paused",
        [BW_PHASE_LOST] = "lost", [BW_PHASE_FAILED] = "failed",
    };
    return names[phase];
}
