#include "harness.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include <govern/census.h>

START_TEST(a_birth_ends_a_lull_and_a_death_is_seen_during_one)
{
    struct bw_census census = {0};
    ck_assert_ptr_nonnull(bw_census_adopt(&census, getpid()));
    for (int i = 0; i < 3; i++)
        bw_census_update(&census, false);

    pid_t child = fork();
    ck_assert_int_ge(child, 0);
    if (child == 0)
        _exit(pause());
    bw_census_update(&census, false);
    bool was_found = bw_census_find(&census, child) != NULL;
    bw_census_update(&census, false);
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
    ck_assert(was_found);

    bw_census_update(&census, false);
    ck_assert_ptr_null(bw_census_find(&census, child));
    bw_census_clear(&census);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_birth_ends_a_lull_and_a_death_is_seen_during_one);
}
