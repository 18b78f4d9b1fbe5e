#include "spans.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define LONGEST_TEXT 512

static const char letters[] = {
    [BW_JOB_HELD] = 'h',
    [BW_JOB_RUNNING] = 'r',
    [BW_JOB_PAUSED] = 'p',
    [BW_JOB_EVICTING] = 'e',
};

void bw_spans_add(char **spans, enum bw_job_state state, uint64_t at_ms)
{
    bw_autofree char *old = *spans ? *spans : bw_copy("");
    size_t kept = strlen(old);
    if (kept > LONGEST_TEXT)
        while (isdigit((unsigned char)old[--kept]))
            continue;
    *spans = bw_format("%.*s%c%" PRIu64, (int)kept, old, letters[state], at_ms);
}

void bw_spans_parse(const char *spans, uint64_t end_ms, struct bw_job_trace *job)
{
    const char *letter;
    while (spans && (letter = memchr(letters, *spans, sizeof letters))) {
        char *next;
        uint64_t start_ms = strtoull(spans + 1, &next, 10);
        if (job->span_count > 0)
            job->spans[job->span_count - 1].end_ms = start_ms;
        *BW_APPEND(job->spans, job->span_count) = (struct bw_span){
            (enum bw_job_state)(letter - letters), start_ms, BW_MAX(start_ms, end_ms)};
        spans = next;
    }
    if (job->span_count == 0)
        *BW_APPEND(job->spans, job->span_count) =
            (struct bw_span){BW_JOB_RUNNING, bw_less(end_ms, job->run_ms), end_ms};
}
