#include "harness.h"

#include <sys/stat.h>

#include <buildwarden/model/program.h>

#include <govern/arguments.h>
#include <govern/recipe.h>

#define autorecipe BW_CLEANUP(bw_recipe_clear) struct bw_recipe

static struct bw_recipe parse_in(const char *cwd, const char *line)
{
    bw_autostrings struct bw_strings argv = bw_response_file_words(line);
    enum bw_family family = bw_program_is_among(argv.items[0], "ld")      ? BW_FAMILY_LINKER
                            : bw_program_is_among(argv.items[0], "rustc") ? BW_FAMILY_NEVER_RERUN
                                                                          : BW_FAMILY_DRIVER;
    return bw_recipe_parse(family, &argv, cwd);
}

static struct bw_recipe parse(const char *line)
{
    write_scratch("a.o", "object");
    write_scratch("plain.rsp", "-O2 'my file.c'\r\n-o out.o\r\n");
    write_scratch("stdin.rsp", "-x c -");
    write_scratch("nested.rsp", "@stdin.rsp");
    write_scratch("loop.rsp", "@loop.rsp @loop.rsp");
    bw_autofree char *fifo = bw_format("%s/fifo", scratch());
    mkfifo(fifo, 0600);
    return parse_in(scratch(), line);
}

static const char *const rerunnable[] = {
    "gcc -c a.c",
    "gcc -pipe -MD -MF a.d -c a.c -o a.o",
    "gcc -c @plain.rsp",
    "gcc -c a.c -o /dev/null",
    "gcc -c /src/linux/fs/proc/base.c",
    "ld -E -o app a.o",
    "nvcc --options-file plain.rsp -c k.cu",
};

START_TEST(ordinary_jobs_may_be_rerun)
{
    autorecipe job = parse(rerunnable[_i]);
    ck_assert_msg(job.is_job && job.rerunnable, "%s", rerunnable[_i]);
}
END_TEST

static const char *const once_only[] = {
    "gcc -x c - -c -o x.o",
    "gcc -c @stdin.rsp",
    "gcc -c @nested.rsp",
    "gcc -c @loop.rsp",
    "gcc -c @missing.rsp",
    "clang -c @/dev/fd/63",
    "clang -c @fifo",
    "gcc -x c /dev/stdin -c",
    "gcc -x c /proc/self/fd/0 -c",
    "gcc -x c fifo -c",
    "gcc -include fifo -c a.c",
    "gcc -S a.c -o -",
    "gcc -S a.c -o-",
    "gcc -S a.c -o fifo",
    "gcc -c a.c -MD -MF -",
    "gcc -c a.c -Wp,-MD,-",
    "gcc a.o -Wl,@stdin.rsp",
    "ld -r -o a.o ./a.o b.o",
    "ld --incremental -o app a.o",
    "rustc --crate-name x src/lib.rs",
};

START_TEST(a_job_in_any_doubt_is_not_rerun)
{
    autorecipe job = parse(once_only[_i]);
    ck_assert_msg(job.is_job && !job.rerunnable, "%s", once_only[_i]);
}
END_TEST

static const char *const not_jobs[] = {
    "gcc", "gcc -v", "gcc --version", "gcc -E a.c -o a.i", "gcc -MM a.c", "gcc -print-prog-name=ld",
};

START_TEST(queries_and_preprocessing_are_not_jobs)
{
    autorecipe job = parse(not_jobs[_i]);
    ck_assert_msg(!job.is_job, "%s", not_jobs[_i]);
}
END_TEST

START_TEST(outputs_are_named_or_implied)
{
    autorecipe job = parse_in("/b", "g++ -MMD -include pch.h -c ../src/x.cc y.cc");
    ck_assert_str_eq(job.name, "../src/x.cc");
    ck_assert_uint_eq(job.outputs.count, 3);
    ck_assert_str_eq(job.outputs.items[0], "/b/x.o");
    ck_assert_str_eq(job.outputs.items[1], "/b/x.d");
    ck_assert_str_eq(job.outputs.items[2], "/b/y.o");
}
END_TEST

START_TEST(an_input_is_never_listed_for_removal)
{
    autorecipe job = parse("ld -r -o a.o a.o b.o");
    ck_assert_uint_eq(job.outputs.count, 0);
}
END_TEST

START_TEST(a_key_survives_a_move_and_a_fingerprint_follows_the_flags)
{
    autorecipe first =
        parse_in("/tmp/pip-ab/build",
                 "c++ -O2 -I/tmp/pip-ab/include -c /tmp/pip-ab/op.cpp -o /tmp/pip-ab/build/t/op.o");
    autorecipe moved =
        parse_in("/tmp/pip-cd/build",
                 "c++ -O2 -I/tmp/pip-cd/include -c /tmp/pip-cd/op.cpp -o /tmp/pip-cd/build/t/op.o");
    autorecipe debug = parse_in("/b", "c++ -O2 -g -c ../op.cpp -o t/op.o");
    autorecipe other = parse_in("/b", "c++ -O2 -c ../op.cpp -o u/op.o");
    ck_assert(first.key == moved.key && first.fingerprint == moved.fingerprint);
    ck_assert(first.key == debug.key && first.fingerprint != debug.fingerprint);
    ck_assert(first.key != other.key);
}
END_TEST

START_TEST(compilers_are_known_through_prefixes_and_versions)
{
    const char *names = "gcc:g++:cc:clang:ld:ld.gold";
    ck_assert(bw_program_is_among("/usr/bin/aarch64-linux-gnu-g++-9", names));
    ck_assert(bw_program_is_among("clang-6.0", names));
    ck_assert(bw_program_is_among("x86_64-linux-gnu-ld.gold", names));
    ck_assert(!bw_program_is_among("distcc", names));
    ck_assert(!bw_program_is_among("gcc-ar-12", names));
    ck_assert(!bw_program_is_among("cc1", names));
    ck_assert(!bw_program_is_among("/usr/lib/gcc/cc1plus", names));
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, ordinary_jobs_may_be_rerun, 0, BW_COUNT(rerunnable));
    tcase_add_loop_test(tests, a_job_in_any_doubt_is_not_rerun, 0, BW_COUNT(once_only));
    tcase_add_loop_test(tests, queries_and_preprocessing_are_not_jobs, 0, BW_COUNT(not_jobs));
    tcase_add_test(tests, outputs_are_named_or_implied);
    tcase_add_test(tests, an_input_is_never_listed_for_removal);
    tcase_add_test(tests, a_key_survives_a_move_and_a_fingerprint_follows_the_flags);
    tcase_add_test(tests, compilers_are_known_through_prefixes_and_versions);
}
