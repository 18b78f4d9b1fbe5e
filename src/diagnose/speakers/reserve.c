#include "reserve.h"

#include <string.h>

enum {
    PASSAGE_GAP = 8
}; /* red lines that are closer than this are about one failure */

/* A lone mark or count is red in the company of the line that says what failed. */
static bool has_words(const char *text)
{
    return strchr(text, ' ') && strpbrk(text, "aeiouAEIOU");
}

/* The first line of the last red passage is kept. */
void bw_reserve_note_red(struct bw_verdict *verdict)
{
    struct bw_reserve *reserve = &verdict->reserve;
    const struct bw_window *window = &verdict->matcher->window;
    if (reserve->finding.rule || !has_words(bw_verdict_line(verdict, 0)->line.text) ||
        bw_matcher_rule_at(verdict->matcher, 0))
        return;
    if (!reserve->finding.text || window->count - reserve->last_red > PASSAGE_GAP) {
        bw_finding_take(&reserve->finding, window, 0, NULL);
        reserve->finding.is_quoted = verdict->tests.is_running;
    }
    reserve->last_red = window->count;
}

void bw_reserve_keep_suspect(struct bw_verdict *verdict)
{
    const struct bw_finding *best = &verdict->best;
    if (!best->rule || best->is_quoted || best->rule->kind != BW_KIND_SOURCE_ERROR)
        return;
    bw_finding_clear(&verdict->reserve.finding);
    verdict->reserve.finding = bw_finding_copy(best);
}

static bool explains_nothing(const struct bw_verdict *verdict)
{
    const struct bw_finding *best = &verdict->best;
    bool is_only_red = !verdict->reserve.finding.rule;
    if (is_only_red && best->is_red && !best->rule && verdict->rank == BW_RANK_GUESS)
        return false;
    if (verdict->target)
        return is_only_red && !best->rule;
    if (best->is_doubtful && best->position < verdict->reserve.finding.position)
        return true;
    return verdict->rank == BW_RANK_REPORT || !best->rule;
}

void bw_reserve_call_up(struct bw_verdict *verdict)
{
    if (!verdict->reserve.finding.text || !explains_nothing(verdict))
        return;
    bw_finding_clear(&verdict->best);
    verdict->best = bw_finding_move(&verdict->reserve.finding);
    verdict->best.is_doubtful = true;
    verdict->rank = BW_RANK_GUESS;
}
