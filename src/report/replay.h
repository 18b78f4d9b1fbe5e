/* What the same jobs would have done under a plain, fixed -j. */
#pragma once

#include <buildwarden/model/timeline.h>

/* Which of a job's two clocks stands for its length. The truth lies between them. */
enum bw_pace {
    BW_PACE_IDLE_MACHINE, /* its CPU time */
    BW_PACE_AS_RECORDED,  /* its wall time, with whatever crowding it met */
};

struct bw_replay {
    uint64_t duration_ms;
    uint64_t peak_bytes; /* of the jobs alone, were each at its own peak all its life */
};

/*
 * Starts the jobs in their order of arrival, `slots` at a time. Dependencies are not recorded, so a
 * job that arrived with no other under way is taken to need all before it, and such gaps keep their
 * length.
 */
struct bw_replay bw_replay(const struct bw_timeline *timeline, uint64_t duration_ms, unsigned slots,
                           enum bw_pace pace);

/* What the build could usually take, its own memory included; 0 without samples. */
uint64_t bw_available_bytes(const struct bw_timeline *timeline);

/* The most memory that the jobs cannot account for: the build tool's own, a Bazel server's. */
uint64_t bw_overhead_bytes(const struct bw_timeline *timeline);
