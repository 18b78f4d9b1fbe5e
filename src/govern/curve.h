/* Recording a job's memory curve, and reading one back. */
#pragma once

#include <buildwarden/model/job.h>

/* A curve whose length is not yet known: when it fills, its slices double. Zeroed, it is empty. */
struct bw_track {
    unsigned doublings;
    uint32_t cpu_ms;
    uint16_t mib[2 * BW_CURVE_POINTS];
};

void bw_track_add(struct bw_track *track, uint64_t cpu_ms, uint64_t bytes);
struct bw_curve bw_track_curve(const struct bw_track *track);

/* The most between two moments; 0 where both lie past the end. */
uint64_t bw_curve_most(const struct bw_curve *curve, uint64_t from_ms, uint64_t to_ms);
uint64_t bw_curve_peak(const struct bw_curve *curve);

/* For how long the job stays within `bytes`. */
uint64_t bw_curve_time_within(const struct bw_curve *curve, uint64_t bytes);
