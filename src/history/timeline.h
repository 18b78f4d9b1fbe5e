/* Reading an attempt's jobs and samples. */
#pragma once

#include "database.h"

/* Takes a sample's seven columns. */
struct bw_sample bw_rows_sample(struct bw_rows *rows);

/* Adds the attempt's jobs to `timeline`. The last span of a live one ends at `now_ms`. */
void bw_load_jobs(struct bw_history *history, int64_t id, unsigned attempt, uint64_t now_ms,
                  struct bw_timeline *timeline);
