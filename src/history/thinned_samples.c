#include "thinned_samples.h"

/* The peak is what matters of any stretch, and a whole sample keeps its figures consistent. */
static struct bw_timed_sample heavier(struct bw_timed_sample a, struct bw_timed_sample b)
{
    return b.sample.build_bytes > a.sample.build_bytes ? b : a;
}

static void halve(struct bw_thinned_samples *samples)
{
    samples->count /= 2;
    for (size_t i = 0; i < samples->count; i++)
        samples->slots[i] = heavier(samples->slots[2 * i], samples->slots[2 * i + 1]);
    samples->halvings++;
    samples->first_unwritten = 0;
}

void bw_thinned_samples_add(struct bw_thinned_samples *samples, struct bw_timed_sample sample)
{
    if (samples->count > 0 && samples->in_last_slot < UINT64_C(1) << samples->halvings) {
        struct bw_timed_sample *last = &samples->slots[samples->count - 1];
        *last = heavier(*last, sample);
        samples->in_last_slot++;
    } else {
        if (samples->count == BW_MOST_SAMPLES)
            halve(samples);
        *BW_APPEND(samples->slots, samples->count) = sample;
        samples->in_last_slot = 1;
    }
    samples->first_unwritten = BW_MIN(samples->first_unwritten, samples->count - 1);
}
