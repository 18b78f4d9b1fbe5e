/*
 * The memory that jobs are expected to hold from now on, slice by slice. Planning with whole curves
 * lets one job's slope pass under another's peak, where reserving peaks would leave cores idle.
 */
#pragma once

#include "policy.h"

#define BW_OUTLOOK_SLICES 48

struct bw_outlook {
    uint64_t budget_bytes;
    uint64_t slice_ms;
    uint64_t booked_bytes[BW_OUTLOOK_SLICES]; /* the last slice has no end */
};

/* Empty, and long enough to see the end of every started job. */
struct bw_outlook bw_outlook_new(const struct bw_snapshot *snapshot);

/* Whether the job could run from now to its end. */
bool bw_outlook_fits(const struct bw_outlook *outlook, const struct bw_policy_job *job);

/* What a job could hold, however long it had to wait. */
uint64_t bw_outlook_lasting_room(const struct bw_outlook *outlook);
uint64_t bw_outlook_peak(const struct bw_outlook *outlook);

void bw_outlook_book_run(struct bw_outlook *outlook, const struct bw_policy_job *job);
void bw_outlook_book_wait(struct bw_outlook *outlook, uint64_t bytes);
