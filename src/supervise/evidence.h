/* The log tells one story of a failure, and the governor may tell another. */
#pragma once

#include <buildwarden/govern.h>

/*
 * The cause of a failed attempt. It takes both causes, of which one may be null. Where the log's
 * prevails, the verdict is withdrawn.
 */
struct bw_cause *bw_weigh_evidence(struct bw_cause *from_log, struct bw_findings *findings);
