/*
 * A step can fail with no complaint among its last lines: a script runs every check before it gives
 * up, or a runner that no rule knows marks a failure only by its colour. The reserve is the line to
 * name then. It never earns a retry.
 */
#pragma once

#include "verdict.h"

/* The newest line, which no rule has claimed, is red. */
void bw_reserve_note_red(struct bw_verdict *verdict);

/* Tests are about to acquit the suspect. They say nothing for a mistake that another tool found. */
void bw_reserve_keep_suspect(struct bw_verdict *verdict);

/* For a step that has failed: the reserve becomes the suspect, if that explains less. */
void bw_reserve_call_up(struct bw_verdict *verdict);
