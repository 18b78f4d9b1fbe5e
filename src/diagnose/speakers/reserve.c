#include "reserve.h"

void bw_reserve_keep_suspect(struct bw_verdict *verdict)
{
    const struct bw_finding *best = &verdict->best;
    if (!best->rule || best->is_quoted || best->rule->kind != BW_KIND_SOURCE_ERROR)
        return;
    bw_finding_clear(&verdict->reserve);
    verdict->reserve = bw_finding_copy(best);
}

static bool explains_nothing(const struct bw_verdict *verdict)
{
    const struct bw_finding *best = &verdict->best;
    if (verdict->target)
        return false;
    if (best->is_doubtful && best->position < verdict->reserve.position)
        return true;
    return verdict->rank == BW_RANK_REPORT || !best->rule;
}

void bw_reserve_call_up(struct bw_verdict *verdict)
{
    if (!verdict->reserve.text || !explains_nothing(verdict))
        return;
    bw_finding_clear(&verdict->best);
    verdict->best = bw_finding_move(&verdict->reserve);
    verdict->best.is_doubtful = true;
    verdict->rank = BW_RANK_GUESS;
}
