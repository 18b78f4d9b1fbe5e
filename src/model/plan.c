#include <buildwarden/model/plan.h>

#include <stdlib.h>

void bw_plan_clear(struct bw_plan *plan)
{
    bw_changes_clear(&plan->changes);
    free(plan->refusal);
    free(plan->cost);
    free(plan->permanent);
    free(plan->feature_lost);
    *plan = (struct bw_plan){0};
}
