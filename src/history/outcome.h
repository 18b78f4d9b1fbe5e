/* Storing what became of attempts and runs. Each of these belongs within a transaction. */
#pragma once

#include "database.h"
#include "secrets.h"

/* Makes the run, and its causes so far, findable by the filters. */
void bw_store_search_row(struct bw_history *history, int64_t id);

void bw_store_counters(struct bw_history *history, int64_t id, unsigned attempt,
                       const struct bw_counters *counters);

/* Adds the attempt, or brings it up to date. */
void bw_store_attempt(struct bw_history *history, const struct bw_secrets *secrets, int64_t id,
                      const struct bw_attempt *attempt);

void bw_store_changes(struct bw_history *history, const struct bw_secrets *secrets, int64_t id,
                      const struct bw_changes *changes);

void bw_store_end(struct bw_history *history, int64_t id, enum bw_status status,
                  enum bw_stop_reason reason, struct bw_exit exit);
