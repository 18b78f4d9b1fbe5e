/* The pure core: from a cause and what is known, to a plan. Nothing here reads or writes a file. */
#pragma once

#include <buildwarden/remedy.h>

#include "survey.h"

/* For a saved log there is no command and no survey, and every condition is taken as met. */
struct bw_evidence {
    const struct bw_cause *cause;
    const struct bw_situation *situation;
    const struct bw_command *failed; /* as it ran, with all that the run had earned */
    const struct bw_survey *survey;
};

struct bw_plan bw_decide(const struct bw_evidence *evidence);

/* Its steps. Each adds to the plan's changes, or says why not. */
void bw_decide_variables(const struct bw_evidence *evidence, struct bw_plan *plan);
void bw_decide_cache(const struct bw_evidence *evidence, struct bw_plan *plan);
void bw_decide_jobs(const struct bw_evidence *evidence, struct bw_plan *plan);
void bw_decide_swap(const struct bw_evidence *evidence, struct bw_plan *plan);

/* Of the variables that the proposal would clear, and their kin, adds those most to blame. */
void bw_blame_variables(const struct bw_evidence *evidence, struct bw_changes *wanted);

/* Fills in what the changes cost, and how to keep them. */
void bw_explain(const struct bw_evidence *evidence, struct bw_plan *plan);

/* How many attempts before the failed one were answered with such an action. */
unsigned bw_times_planned(const struct bw_evidence *evidence, enum bw_action_type type);

/* Whether an attempt before the failed one had the same cause. */
bool bw_cause_has_recurred(const struct bw_evidence *evidence);

/* The first reason stands. */
void bw_refuse(struct bw_plan *plan, const char *format, ...) BW_PRINTF(2, 3);
