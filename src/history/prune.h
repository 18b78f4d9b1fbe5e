/* A run's details are its logs, jobs and samples. Together they have a cap on the disk. */
#pragma once

#include "database.h"

/*
 * Within a transaction: notes that the run's details grew, and if that breaks the cap, drops those
 * of the oldest other runs that have ended.
 */
void bw_account_for_details(struct bw_history *history, int64_t id, int64_t growth_bytes);
