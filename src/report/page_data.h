/* What data/report/page.js draws from. The two change together, so it is no promise to users. */
#pragma once

#include <stdio.h>

#include <buildwarden/model/timeline.h>

void bw_write_page_data(FILE *out, const struct bw_attempt *attempt,
                        const struct bw_timeline *timeline);
