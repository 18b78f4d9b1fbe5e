/*
 * Chooses, among the lines that rules have claimed, the error that stopped the build.
 *
 * An error is only a suspect at first, since builds shrug off failed probes. If steps follow it, a
 * later error takes its place. Once a tool reports a failed job the suspect is confirmed, and what
 * comes after that is fallout, unless the tool exits and the build carries on regardless.
 */
#pragma once

#include "finding.h"
#include "matcher.h"

/* How much a line explains. */
enum bw_rank {
    BW_RANK_NONE,
    BW_RANK_REPORT, /* only that something failed */
    BW_RANK_GUESS,  /* the last line before such a report */
    BW_RANK_HINT,
    BW_RANK_SYMPTOM,
    BW_RANK_ERROR,
    BW_RANK_OWN, /* an error by one of the user's rules */
};

enum bw_certainty {
    BW_SUSPECTED, /* nothing says yet that the build has failed */
    BW_CONFIRMED, /* a job has failed, and its output is still coming */
    BW_SETTLED,   /* that output is over */
    BW_EXITED,    /* and the tool has given up */
};

/* Zero it and set `matcher`. */
struct bw_verdict {
    struct bw_matcher *matcher;
    struct bw_finding best;
    enum bw_rank rank;
    enum bw_certainty certainty;
    unsigned steps; /* since the suspect or the exit */
    char *target;
};

/* Whether steps could change the verdict just now, so that they are worth looking for. */
bool bw_verdict_counts_steps(const struct bw_verdict *verdict);

/* Weighs the matcher's newest line. `shows_progress`: the tool has turned to another job. */
void bw_verdict_weigh(struct bw_verdict *verdict, bool shows_progress);

/* Whether the best finding has a remedy, and has failed a job. */
bool bw_verdict_is_repairable(const struct bw_verdict *verdict);

struct bw_cause *bw_verdict_conclude(struct bw_verdict *verdict, enum bw_outcome outcome);
void bw_verdict_clear(struct bw_verdict *verdict);
