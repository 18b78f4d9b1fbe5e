/*
 * A job's states over time, as stored: a letter and a start in milliseconds for each, so that
 * "h0r1500" was held for 1.5 s and then ran. A span ends where the next begins.
 */
#pragma once

#include <buildwarden/model/timeline.h>

/* `*spans` starts null, and the caller frees it. Past a few dozen, a state replaces the latest. */
void bw_spans_add(char **spans, enum bw_job_state state, uint64_t at_ms);

/* Gives the job at least one span, the last of which ends at `end_ms`. */
void bw_spans_parse(const char *spans, uint64_t end_ms, struct bw_job_trace *job);
