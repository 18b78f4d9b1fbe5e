#pragma once

#include <buildwarden/model/timeline.h>

/* bw_report_insights() for a machine with that many cores. */
struct bw_strings bw_insights_on(unsigned cores, const struct bw_attempt *attempt,
                                 const struct bw_timeline *timeline);
