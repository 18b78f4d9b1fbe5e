/*
 * Any number of samples in bounded room. When the slots run out, neighbours merge, and each slot
 * from then on stands for twice as many.
 */
#pragma once

#include <buildwarden/model/timeline.h>

#define BW_MOST_SAMPLES 2048

/* Zeroed, it is empty. Its owner frees `slots`. */
struct bw_thinned_samples {
    struct bw_timed_sample *slots;
    size_t count;
    size_t first_unwritten; /* falls back to any slot that changes */
    unsigned halvings;
    uint64_t in_last_slot;
};

void bw_thinned_samples_add(struct bw_thinned_samples *samples, struct bw_timed_sample sample);
