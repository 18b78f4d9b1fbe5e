/*
 * A step can fail with no complaint among its last lines, when a script runs every check before it
 * gives up. The reserve is the line to name then. It never earns a retry.
 */
#pragma once

#include "verdict.h"

/* Tests are about to acquit the suspect. They say nothing for a mistake that another tool found. */
void bw_reserve_keep_suspect(struct bw_verdict *verdict);

/* For a step that has failed: the reserve becomes the suspect, if that explains less. */
void bw_reserve_call_up(struct bw_verdict *verdict);
