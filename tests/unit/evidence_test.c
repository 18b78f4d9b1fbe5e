#include "harness.h"

#include "supervise/evidence.h"

static struct bw_cause *new_cause(enum bw_kind kind, const char *rule, const char *text)
{
    struct bw_cause *cause = BW_NEW(struct bw_cause);
    *cause = (struct bw_cause){
        .kind = kind, .rule = bw_copy(rule), .text = bw_copy(text), .line = text ? 7 : 0};
    return cause;
}

static const struct {
    enum bw_kind in_log;
    enum bw_verdict verdict;
    const char *rule;
    uint64_t line;
} against_a_kill[] = {
    {BW_KIND_OUT_OF_MEMORY, BW_VERDICT_KILLED, "kernel", 7},
    {BW_KIND_COMPILER_CRASH, BW_VERDICT_KILLED, "kernel", 0},
    {BW_KIND_NETWORK, BW_VERDICT_KILLED, "kernel", 0},
    {BW_KIND_UNKNOWN, BW_VERDICT_KILLED, "kernel", 0},
    {BW_KIND_SOURCE_ERROR, BW_VERDICT_NONE, "log", 7},
};

START_TEST(the_kernel_outranks_all_text_but_a_source_error)
{
    struct bw_findings findings = {
        .verdict = BW_VERDICT_KILLED,
        .cause = new_cause(BW_KIND_OUT_OF_MEMORY, "kernel", NULL),
    };
    struct bw_cause *cause =
        bw_weigh_evidence(new_cause(against_a_kill[_i].in_log, "log", "a line"), &findings);
    ck_assert_str_eq(cause->rule, against_a_kill[_i].rule);
    ck_assert_uint_eq(cause->line, against_a_kill[_i].line);
    ck_assert_pstr_eq(cause->text, cause->line ? "a line" : NULL);
    ck_assert_int_eq(findings.verdict, against_a_kill[_i].verdict);
    bw_cause_free(cause);
}
END_TEST

START_TEST(either_witness_alone_is_believed)
{
    struct bw_cause *only = new_cause(BW_KIND_STALLED, "stall", NULL);
    struct bw_findings stalled = {.verdict = BW_VERDICT_STALLED, .cause = only};
    ck_assert_ptr_eq(bw_weigh_evidence(NULL, &stalled), only);
    ck_assert_ptr_eq(bw_weigh_evidence(only, &(struct bw_findings){0}), only);
    bw_cause_free(only);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, the_kernel_outranks_all_text_but_a_source_error, 0,
                        BW_COUNT(against_a_kill));
    tcase_add_test(tests, either_witness_alone_is_believed);
}
