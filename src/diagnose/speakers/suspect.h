/* A verdict's best line so far, and what it takes for another to displace it. */
#pragma once

#include "verdict.h"

#define BW_MANY_SIGNS 100

/* The less a newcomer explains, the more progress must show that the suspect was harmless. */
unsigned bw_progress_to_acquit(enum bw_rank suspect, enum bw_rank newcomer);

/* Its tool gave up, and the build carried on regardless. */
bool bw_suspect_was_outlived(const struct bw_verdict *verdict);

/* That, or the build has made progress since and no tool has reported a failure. */
bool bw_suspect_was_passed(const struct bw_verdict *verdict);

/* A failed download, or the like, that no tool has yet given up over. */
bool bw_suspect_is_passing_fault(const struct bw_verdict *verdict);

/* The line of that age becomes the suspect: if it has the better claim, or in any case. */
void bw_suspect_offer(struct bw_verdict *verdict, size_t age, enum bw_rank rank,
                      struct bw_rule *rule);
void bw_suspect_take(struct bw_verdict *verdict, size_t age, enum bw_rank rank,
                     struct bw_rule *rule);

void bw_suspect_restart_counts(struct bw_verdict *verdict);

/* Forgets everything but the tests and the reserve. */
void bw_suspect_acquit(struct bw_verdict *verdict);
