#include "harness.h"

#include <stdlib.h>

#include <govern/curve.h>
#include <govern/policy.h>

#include "simulation.h"

#define MOST_JOBS 24
#define SEEDS 150

/* Seeded builds, run to their end under the policy */

struct random_build {
    struct simulated_job jobs[MOST_JOBS];
    struct simulation simulation;
    struct bw_lessons lessons;
};

/* Mostly rising, as a compiler's is, and no faster than cc1plus. */
static struct bw_curve random_curve(uint64_t *seed, uint64_t peak_mib)
{
    struct bw_curve curve = {.cpu_ms = (uint32_t)(peak_mib * (16 + random_below(seed, 20)))};
    uint64_t mib = 1;
    for (size_t i = 0; i < BW_CURVE_POINTS; i++) {
        mib =
            random_below(seed, 10) == 0 ? mib * 3 / 4 + 1 : mib + random_below(seed, peak_mib / 8);
        curve.mib[i] = (uint16_t)BW_MIN(mib, peak_mib);
    }
    return curve;
}

static void invent(struct random_build *build, uint64_t seed, unsigned pinned_percent)
{
    uint64_t limit_mib = 600 + random_below(&seed, 1200);
    build->simulation = (struct simulation){
        .jobs = build->jobs,
        .job_count = 1 + random_below(&seed, MOST_JOBS),
        .cores = 1 + (unsigned)random_below(&seed, 8),
        .window = 1 + (unsigned)random_below(&seed, 12),
        .limit_bytes = limit_mib * BW_MIB,
        .governed = true,
    };
    for (size_t i = 0; i < build->simulation.job_count; i++) {
        build->jobs[i].curve = random_curve(&seed, 40 + random_below(&seed, limit_mib - 160));
        build->jobs[i].pinned = random_below(&seed, 100) < pinned_percent;
    }
    /* A third are first runs, a third have true lessons, and a third have another job's. */
    build->lessons = simulated_lessons(&build->simulation, 20);
    uint64_t knowledge = random_below(&seed, 3);
    for (size_t i = 0; knowledge == 2 && i < build->lessons.count; i++)
        build->lessons.items[i].curve =
            random_curve(&seed, 40 + random_below(&seed, 2 * limit_mib));
    build->simulation.lessons = knowledge > 0 ? &build->lessons : NULL;
}

START_TEST(every_job_that_fits_alone_ends_without_a_kill)
{
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        struct random_build build;
        invent(&build, seed, 0);
        struct simulated_result result = simulate(&build.simulation);
        ck_assert_msg(result.end == SIMULATED_FINISHED, "seed %lu ended as %d", seed, result.end);
        ck_assert_uint_eq(result.jobs_finished, build.simulation.job_count);
        ck_assert_uint_le(result.most_evictions_of_one, 8);
        free(build.lessons.items);
    }
}
END_TEST

START_TEST(jobs_that_cannot_be_rerun_never_deadlock)
{
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        struct random_build build;
        invent(&build, seed, 50);
        enum simulated_end end = simulate(&build.simulation).end;
        ck_assert_msg(end == SIMULATED_FINISHED || end == SIMULATED_SACRIFICED,
                      "seed %lu ended as %d", seed, end);
        free(build.lessons.items);
    }
}
END_TEST

START_TEST(with_memory_to_spare_nothing_is_lost)
{
    for (uint64_t seed = 0; seed < SEEDS / 3; seed++) {
        struct random_build build;
        invent(&build, seed, 30);
        build.simulation.limit_bytes = 256 * BW_GIB;
        struct simulated_result result = simulate(&build.simulation);
        ck_assert_uint_eq(result.evictions, 0);
        ck_assert_uint_eq(result.most_running,
                          BW_MIN(BW_MIN(build.simulation.cores, build.simulation.window),
                                 build.simulation.job_count));
        free(build.lessons.items);
    }
}
END_TEST

static struct simulated_result build_two(uint16_t peak_mib, uint64_t leasable_bytes)
{
    struct simulated_job jobs[2] = {{.curve.cpu_ms = 32000}};
    for (unsigned i = 0; i < BW_CURVE_POINTS; i++)
        jobs[0].curve.mib[i] = (uint16_t)(peak_mib * (i + 1) / BW_CURVE_POINTS);
    jobs[1] = jobs[0];
    return simulate(&(struct simulation){jobs, 2, 2, 2, BW_GIB, leasable_bytes, .governed = true});
}

START_TEST(swap_is_leased_only_for_a_job_that_does_not_fit_alone)
{
    struct simulated_result result = build_two(900, 8 * BW_GIB);
    ck_assert_int_eq(result.end, SIMULATED_FINISHED);
    ck_assert_uint_eq(result.leased_bytes, 0);

    result = build_two(2000, 8 * BW_GIB);
    ck_assert_int_eq(result.end, SIMULATED_FINISHED);
    ck_assert_uint_ge(result.leased_bytes, 976 * BW_MIB);

    ck_assert_int_eq(build_two(2000, 0).end, SIMULATED_GAVE_UP);
}
END_TEST

/* Single snapshots */

static struct bw_snapshot snapshot_of(struct bw_policy_job *jobs, size_t count, uint64_t budget_mib)
{
    return (struct bw_snapshot){
        .budget_bytes = budget_mib * BW_MIB,
        .evict_above_bytes = budget_mib * BW_MIB,
        .tolerated_bytes = (budget_mib + 40) * BW_MIB,
        .lease_above_bytes = budget_mib * BW_MIB,
        .ceiling_bytes = (budget_mib + 100) * BW_MIB,
        .first_job_bytes = UINT64_MAX,
        .cores = 4,
        .jobs = jobs,
        .job_count = count,
    };
}

/* It is growing as compilers mostly do. */
static struct bw_policy_job running(uint64_t mib, uint64_t cpu_ms)
{
    return (struct bw_policy_job){BW_JOB_RUNNING, true, .bytes = mib * BW_MIB,
                                  .grown_bytes = mib * BW_MIB / 16, .cpu_ms = cpu_ms};
}

START_TEST(one_job_may_always_run)
{
    for (uint64_t round = 0, seed = 1; round < 2000; round++) {
        struct bw_policy_job jobs[6];
        size_t count = 1 + random_below(&seed, BW_COUNT(jobs));
        for (size_t i = 0; i < count; i++)
            jobs[i] = (struct bw_policy_job){
                .state = BW_JOB_HELD,
                .rerunnable = random_below(&seed, 2),
                .evictions = (unsigned)random_below(&seed, 6),
                .kills = (unsigned)random_below(&seed, 3),
                .forecast = {BW_BASIS_KNOWN, random_curve(&seed, 40 + random_below(&seed, 4000))},
            };
        struct bw_snapshot snapshot = snapshot_of(jobs, count, random_below(&seed, 2) * 500);
        snapshot.thrashing = random_below(&seed, 2);
        bw_policy_decide(&snapshot);

        size_t started = 0;
        for (size_t i = 0; i < count; i++)
            started += jobs[i].move == BW_MOVE_START;
        ck_assert_uint_ge(started, 1);
    }
}
END_TEST

START_TEST(the_job_that_loses_least_is_evicted_and_only_that_one)
{
    struct bw_policy_job jobs[] = {running(300, 5000), running(500, 9000), running(250, 1000)};
    struct bw_snapshot snapshot = snapshot_of(jobs, 3, 1000);
    bw_policy_decide(&snapshot);
    ck_assert_int_eq(jobs[0].move, BW_MOVE_PAUSE);
    ck_assert_int_eq(jobs[1].move, BW_MOVE_NONE);
    ck_assert_int_eq(jobs[2].move, BW_MOVE_EVICT);

    jobs[2].state = BW_JOB_EVICTING;
    bw_policy_decide(&snapshot);
    ck_assert_int_eq(jobs[0].move, BW_MOVE_PAUSE);
}
END_TEST

START_TEST(a_stopped_job_may_dip_into_the_reserve_unless_it_holds_up_another)
{
    struct bw_policy_job pair[] = {running(700, 9000), running(320, 1000)};
    struct bw_snapshot snapshot = snapshot_of(pair, 2, 1000);
    bw_policy_decide(&snapshot);
    ck_assert_int_eq(pair[1].move, BW_MOVE_PAUSE);

    struct bw_policy_job three[] = {running(400, 9000), running(300, 5000), running(320, 1000)};
    three[1].state = BW_JOB_PAUSED;
    snapshot = snapshot_of(three, 3, 1000);
    bw_policy_decide(&snapshot);
    ck_assert_int_eq(three[2].move, BW_MOVE_EVICT);
}
END_TEST

START_TEST(a_follower_is_paused_only_if_it_is_growing)
{
    struct bw_policy_job jobs[] = {running(700, 9000), running(320, 1000)};
    struct bw_snapshot snapshot = snapshot_of(jobs, 2, 1000);
    bw_policy_decide(&snapshot);
    ck_assert_int_eq(jobs[1].move, BW_MOVE_PAUSE);

    jobs[1].grown_bytes = BW_MIB;
    ck_assert_uint_le(bw_policy_decide(&snapshot).leeway_bytes, 4 * BW_MIB);
    ck_assert_int_eq(jobs[1].move, BW_MOVE_NONE);

    snapshot.thrashing = true;
    bw_policy_decide(&snapshot);
    ck_assert_int_eq(jobs[1].move, BW_MOVE_PAUSE);
}
END_TEST

START_TEST(a_leader_that_has_stopped_growing_leaves_the_rest_to_its_follower)
{
    struct bw_policy_job jobs[] = {running(800, 9000), running(190, 1000)};
    struct bw_snapshot snapshot = snapshot_of(jobs, 2, 1000);
    bw_policy_decide(&snapshot);
    ck_assert_int_eq(jobs[1].move, BW_MOVE_PAUSE);

    jobs[0].grown_bytes = 0;
    bw_policy_decide(&snapshot);
    ck_assert_int_eq(jobs[1].move, BW_MOVE_NONE);
}
END_TEST

START_TEST(a_level_follower_may_take_no_more_than_is_tolerated)
{
    struct bw_policy_job jobs[] = {running(700, 9000), running(345, 1000)};
    jobs[0].rerunnable = jobs[1].rerunnable = false;
    jobs[1].grown_bytes = 0;
    struct bw_snapshot snapshot = snapshot_of(jobs, 2, 1000);
    bw_policy_decide(&snapshot);
    ck_assert_int_eq(jobs[1].move, BW_MOVE_PAUSE);
}
END_TEST

START_TEST(a_leap_is_not_expected_to_repeat)
{
    struct bw_policy_job jobs[] = {running(600, 1000), running(200, 500)};
    jobs[0].grown_bytes = jobs[0].bytes;
    struct bw_snapshot snapshot = snapshot_of(jobs, 2, 1000);
    bw_policy_decide(&snapshot);
    ck_assert_int_eq(jobs[1].move, BW_MOVE_NONE);
}
END_TEST

/* It takes 10 MiB a second for a minute, and then no more. */
static struct bw_policy_job observed(uint64_t until_ms, uint64_t interval_ms)
{
    struct bw_policy_job job = {0};
    for (uint64_t ms = interval_ms; ms <= until_ms; ms += interval_ms)
        bw_policy_observe(&job, ms, BW_MIN(ms, 60000) * BW_MIB / 100);
    return job;
}

START_TEST(growth_is_seen_however_sparse_the_samples)
{
    ck_assert_double_eq_tol((double)observed(60000, 100).grown_bytes / BW_MIB, 35, 5);
    ck_assert_uint_lt(observed(72000, 100).grown_bytes, 3 * BW_MIB);

    struct bw_policy_job job = observed(3000, 1000);
    ck_assert_uint_eq(job.grown_bytes, 10 * BW_MIB);
    bw_policy_observe(&job, 3010, job.bytes);
    ck_assert_uint_gt(job.grown_bytes, 9 * BW_MIB);
}
END_TEST

START_TEST(growth_is_seen_straight_after_a_fall)
{
    struct bw_policy_job job = observed(60000, 100);
    bw_policy_observe(&job, 60100, 0);
    for (uint64_t ms = 100; ms <= 3000; ms += 100) {
        bw_policy_observe(&job, 60100 + ms, ms * BW_MIB / 10);
        ck_assert_uint_gt(job.grown_bytes, job.bytes / 2);
    }
}
END_TEST

/* It rises evenly to its peak. */
static struct bw_forecast known(uint32_t cpu_ms, uint16_t first_mib, uint16_t peak_mib)
{
    struct bw_forecast forecast = {BW_BASIS_KNOWN, {.cpu_ms = cpu_ms}};
    for (int i = 0; i < BW_CURVE_POINTS; i++)
        forecast.curve.mib[i] =
            (uint16_t)(first_mib + (peak_mib - first_mib) * (i + 1) / BW_CURVE_POINTS);
    return forecast;
}

START_TEST(a_job_on_course_to_finish_may_dip_into_the_reserve)
{
    struct bw_policy_job jobs[] = {running(700, 9000), running(320, 1000)};
    jobs[0].forecast = known(20000, 700, 700);
    jobs[1].forecast = known(5000, 320, 330);
    struct bw_snapshot snapshot = snapshot_of(jobs, 2, 1000);
    bw_policy_decide(&snapshot);
    ck_assert_int_eq(jobs[1].move, BW_MOVE_NONE);

    snapshot.tolerated_bytes = snapshot.evict_above_bytes; /* as --reserve makes it */
    bw_policy_decide(&snapshot);
    ck_assert_int_ne(jobs[1].move, BW_MOVE_NONE);
}
END_TEST

START_TEST(paused_jobs_resume_only_as_far_as_there_are_cores)
{
    struct bw_policy_job jobs[] = {running(50, 9000), running(50, 1000), running(50, 5000)};
    jobs[1].state = jobs[2].state = BW_JOB_PAUSED;
    struct bw_snapshot snapshot = snapshot_of(jobs, 3, 1000);
    snapshot.cores = 2;
    bw_policy_decide(&snapshot);
    ck_assert_int_eq(jobs[1].move, BW_MOVE_NONE);
    ck_assert_int_eq(jobs[2].move, BW_MOVE_RESUME);
}
END_TEST

START_TEST(the_heaviest_job_leads_unless_it_would_overlap_more_as_a_follower)
{
    struct bw_policy_job jobs[] = {{.forecast = known(10000, 0, 900)},
                                   {.forecast = known(9000, 0, 600)},
                                   {.forecast = known(10000, 0, 50)}};
    struct bw_snapshot snapshot = snapshot_of(jobs, 3, 1000);
    snapshot.cores = 1;
    bw_policy_decide(&snapshot);
    ck_assert_int_eq(jobs[0].move, BW_MOVE_START);

    snapshot.job_count = 2;
    bw_policy_decide(&snapshot);
    ck_assert_int_eq(jobs[0].move, BW_MOVE_NONE);
    ck_assert_int_eq(jobs[1].move, BW_MOVE_START);
}
END_TEST

/* What is expected of a job that took 32 s last time, three quarters of the way through. */
static uint32_t aligned_ms(uint64_t true_ms, uint64_t true_peak_mib)
{
    struct bw_forecast forecast = known(32000, 0, 1600);
    for (uint64_t ms = 0; ms < true_ms * 3 / 4; ms += 100)
        bw_forecast_align(&forecast, ms, true_peak_mib * BW_MIB * ms / true_ms);
    return forecast.curve.cpu_ms;
}

START_TEST(a_curve_follows_the_pace_of_the_machine)
{
    ck_assert_uint_eq(aligned_ms(32000, 1600), 32000);
    for (uint64_t ms = 20000; ms <= 60000; ms += 5000)
        ck_assert_double_eq_tol(aligned_ms(ms, 1600) / (double)ms, 1, 0.1);
    ck_assert_uint_eq(aligned_ms(32000, 16000), 32000);
}
END_TEST

START_TEST(a_peak_that_has_passed_early_is_no_longer_expected)
{
    struct bw_forecast forecast = known(32000, 2000, 2000);
    forecast.curve.mib[30] = forecast.curve.mib[31] = 800;
    bw_forecast_align(&forecast, 27500, 50 * BW_MIB);
    ck_assert_uint_eq(bw_curve_most(&forecast.curve, 27500, UINT64_MAX), 800 * BW_MIB);
}
END_TEST

START_TEST(with_swap_a_follower_is_paused_and_keeps_its_work)
{
    struct bw_policy_job jobs[] = {running(800, 9000), running(400, 1000)};
    struct bw_snapshot snapshot = snapshot_of(jobs, 2, 1000);
    snapshot.evict_above_bytes = snapshot.tolerated_bytes = 3 * BW_GIB;
    snapshot.lease_above_bytes = snapshot.ceiling_bytes = 3 * BW_GIB;
    bw_policy_decide(&snapshot);
    ck_assert_int_eq(jobs[1].move, BW_MOVE_PAUSE);
}
END_TEST

START_TEST(thrashing_pauses_all_but_the_leader)
{
    struct bw_policy_job jobs[] = {running(100, 10), running(100, 30), {.state = BW_JOB_HELD}};
    struct bw_snapshot snapshot = snapshot_of(jobs, 3, 1000);
    snapshot.thrashing = true;
    bw_policy_decide(&snapshot);
    ck_assert_int_eq(jobs[0].move, BW_MOVE_PAUSE);
    ck_assert_int_eq(jobs[1].move, BW_MOVE_NONE);
    ck_assert_int_eq(jobs[2].move, BW_MOVE_NONE);
}
END_TEST

START_TEST(when_nothing_progresses_a_held_job_is_released)
{
    struct bw_policy_job jobs[] = {running(990, 9000), {.state = BW_JOB_HELD}};
    struct bw_snapshot snapshot = snapshot_of(jobs, 2, 1000);
    bw_policy_decide(&snapshot);
    ck_assert_int_eq(jobs[1].move, BW_MOVE_NONE);
    snapshot.stuck = true;
    bw_policy_decide(&snapshot);
    ck_assert_int_eq(jobs[1].move, BW_MOVE_START);
}
END_TEST

START_TEST(a_junior_build_gives_up_even_its_last_job)
{
    struct bw_policy_job job = running(1099, 9000);
    struct bw_snapshot snapshot = snapshot_of(&job, 1, 1000);
    snapshot.margin_bytes = 8 * BW_MIB;
    snapshot.standing = BW_STANDING_JUNIOR;
    bw_policy_decide(&snapshot);
    ck_assert_int_eq(job.move, BW_MOVE_EVICT);

    snapshot.standing = BW_STANDING_SENIOR;
    ck_assert(bw_policy_decide(&snapshot).out_of_memory);
    ck_assert_int_eq(job.move, BW_MOVE_PAUSE);
}
END_TEST

START_TEST(a_small_job_that_reads_a_pipe_does_not_displace_its_writer)
{
    struct bw_policy_job jobs[] = {running(4, 0), running(1050, 9000)};
    jobs[0].rerunnable = false;
    struct bw_snapshot snapshot = snapshot_of(jobs, 2, 1000);
    bw_policy_decide(&snapshot);
    ck_assert_int_eq(jobs[1].move, BW_MOVE_NONE);
}
END_TEST

START_TEST(a_junior_leader_is_released_when_its_senior_sleeps)
{
    struct bw_policy_job job = running(500, 9000);
    job.state = BW_JOB_PAUSED;
    struct bw_snapshot snapshot = snapshot_of(&job, 1, 1000);
    snapshot.standing = BW_STANDING_JUNIOR;
    snapshot.first_job_bytes = 100 * BW_MIB;
    bw_policy_decide(&snapshot);
    ck_assert_int_eq(job.move, BW_MOVE_NONE);
    snapshot.stuck = true;
    bw_policy_decide(&snapshot);
    ck_assert_int_eq(job.move, BW_MOVE_RESUME);
}
END_TEST

START_TEST(an_evicted_job_learns_from_a_heavier_peer_only)
{
    struct bw_forecast forecast = known(9000, 0, 1400);
    forecast.basis = BW_BASIS_LOST_TRY;
    bw_forecast_update(&forecast, (struct bw_forecast){BW_BASIS_GUESS, known(500, 0, 300).curve});
    ck_assert_uint_eq(forecast.curve.cpu_ms, 9000);
    bw_forecast_update(&forecast, (struct bw_forecast){BW_BASIS_GUESS, known(8000, 0, 1600).curve});
    ck_assert_uint_eq(forecast.curve.cpu_ms, 8000);
    ck_assert_int_eq(forecast.basis, BW_BASIS_LOST_TRY);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_small_job_that_reads_a_pipe_does_not_displace_its_writer);
    tcase_add_test(tests, a_junior_leader_is_released_when_its_senior_sleeps);
    tcase_add_test(tests, every_job_that_fits_alone_ends_without_a_kill);
    tcase_add_test(tests, jobs_that_cannot_be_rerun_never_deadlock);
    tcase_add_test(tests, with_memory_to_spare_nothing_is_lost);
    tcase_add_test(tests, swap_is_leased_only_for_a_job_that_does_not_fit_alone);
    tcase_add_test(tests, one_job_may_always_run);
    tcase_add_test(tests, the_job_that_loses_least_is_evicted_and_only_that_one);
    tcase_add_test(tests, a_stopped_job_may_dip_into_the_reserve_unless_it_holds_up_another);
    tcase_add_test(tests, a_follower_is_paused_only_if_it_is_growing);
    tcase_add_test(tests, a_leader_that_has_stopped_growing_leaves_the_rest_to_its_follower);
    tcase_add_test(tests, growth_is_seen_however_sparse_the_samples);
    tcase_add_test(tests, growth_is_seen_straight_after_a_fall);
    tcase_add_test(tests, a_level_follower_may_take_no_more_than_is_tolerated);
    tcase_add_test(tests, a_leap_is_not_expected_to_repeat);
    tcase_add_test(tests, a_job_on_course_to_finish_may_dip_into_the_reserve);
    tcase_add_test(tests, paused_jobs_resume_only_as_far_as_there_are_cores);
    tcase_add_test(tests, the_heaviest_job_leads_unless_it_would_overlap_more_as_a_follower);
    tcase_add_test(tests, a_curve_follows_the_pace_of_the_machine);
    tcase_add_test(tests, a_peak_that_has_passed_early_is_no_longer_expected);
    tcase_add_test(tests, an_evicted_job_learns_from_a_heavier_peer_only);
    tcase_add_test(tests, with_swap_a_follower_is_paused_and_keeps_its_work);
    tcase_add_test(tests, thrashing_pauses_all_but_the_leader);
    tcase_add_test(tests, when_nothing_progresses_a_held_job_is_released);
    tcase_add_test(tests, a_junior_build_gives_up_even_its_last_job);
}
