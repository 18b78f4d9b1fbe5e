/* Joins the stages: bytes become lines, lines find their rules, and the verdict weighs them. */
#include <buildwarden/diagnose.h>

#include <stdlib.h>

#include "progress.h"
#include "verdict.h"

struct bw_reader {
    struct bw_splitter splitter;
    struct bw_matcher matcher;
    struct bw_verdict verdict;
    struct bw_progress progress;
    bool has_new_progress;
    struct bw_cause *certain;
};

static void read_line(struct bw_splitter *splitter, const struct bw_line *line)
{
    struct bw_reader *reader = BW_OWNER(splitter, struct bw_reader, splitter);
    const struct bw_recent_line *recent =
        bw_matcher_add(&reader->matcher, line, bw_verdict_counts_steps(&reader->verdict));
    if (!recent)
        return;
    bool shows_progress = bw_progress_read(recent->line.text, &reader->progress);
    reader->has_new_progress |= shows_progress;
    bw_verdict_weigh(&reader->verdict, shows_progress);
}

struct bw_reader *bw_reader_new(struct bw_rules *rules)
{
    struct bw_reader *reader = BW_NEW(struct bw_reader);
    reader->splitter.deliver = read_line;
    reader->matcher.rules = rules;
    reader->verdict.matcher = &reader->matcher;
    return reader;
}

static void update_certain_cause(struct bw_reader *reader)
{
    const struct bw_verdict *verdict = &reader->verdict;
    bool is_repairable = bw_verdict_is_repairable(verdict);
    if (reader->certain && (!is_repairable || reader->certain->offset != verdict->best.offset))
        bw_cause_free(BW_TAKE(reader->certain));
    if (is_repairable && !reader->certain)
        reader->certain = bw_finding_to_cause(&verdict->best, verdict->target);
}

void bw_reader_feed(struct bw_reader *reader, const struct bw_output *output)
{
    bw_splitter_feed(&reader->splitter, output);
    update_certain_cause(reader);
}

bool bw_reader_take_progress(struct bw_reader *reader, struct bw_progress *progress)
{
    if (!reader->has_new_progress)
        return false;
    reader->has_new_progress = false;
    *progress = reader->progress;
    return true;
}

const struct bw_cause *bw_reader_certain_cause(const struct bw_reader *reader)
{
    return reader->certain;
}

struct bw_cause *bw_reader_finish(struct bw_reader *reader, enum bw_outcome outcome)
{
    bw_splitter_flush(&reader->splitter);
    return bw_verdict_conclude(&reader->verdict, outcome);
}

void bw_reader_free(struct bw_reader *reader)
{
    if (!reader)
        return;
    bw_verdict_clear(&reader->verdict);
    bw_cause_free(reader->certain);
    free(reader);
}
