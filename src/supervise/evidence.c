#include "evidence.h"

#define SWAP(a, b)                                                                                 \
    do {                                                                                           \
        __typeof__(a) first = (a);                                                                 \
        (a) = (b);                                                                                 \
        (b) = first;                                                                               \
    } while (0)

static void move_line(struct bw_cause *to, struct bw_cause *from)
{
    to->line = from->line;
    to->offset = from->offset;
    SWAP(to->text, from->text);
    SWAP(to->before, from->before);
    SWAP(to->after, from->after);
    if (!to->target)
        to->target = BW_TAKE(from->target);
}

struct bw_cause *bw_weigh_evidence(struct bw_cause *from_log, struct bw_findings *findings)
{
    struct bw_cause *from_kernel = BW_TAKE(findings->cause);
    /* With a source error in it the build would fail again, whatever else befell it. */
    if (!from_kernel || (from_log && from_log->kind == BW_KIND_SOURCE_ERROR)) {
        findings->verdict = BW_VERDICT_NONE;
        bw_cause_free(from_kernel);
        return from_log;
    }
    if (from_log && from_log->kind == from_kernel->kind)
        move_line(from_kernel, from_log);
    bw_cause_free(from_log);
    return from_kernel;
}
