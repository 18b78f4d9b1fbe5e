/* What a job is told of the past when it arrives, and what it teaches when it succeeds. */
#include "governor.h"

#include <stdlib.h>

#include <buildwarden/sys/units.h>

/* Configure probes and one-line files would only crowd out what is worth knowing. */
#define TRIVIAL_CPU_MS 300
#define TRIVIAL_BYTES (48 * BW_MIB)

struct bw_entry *bw_job_arrive(struct bw_governor *governor, struct bw_process_id root,
                               struct bw_recipe recipe)
{
    struct bw_watch *watch = &governor->watch;
    if (watch->table.count == 0)
        watch->progress_ms = bw_monotonic_ms();
    struct bw_forecast forecast =
        bw_forecast_job(&governor->forecaster, recipe.key, recipe.fingerprint, recipe.rerunnable);
    return bw_table_add(&watch->table, root, recipe, forecast);
}

/* Those that had nothing of their own to go by now have one more peer. */
static void update_guesses(struct bw_governor *governor)
{
    const struct bw_table *table = &governor->watch.table;
    for (size_t i = 0; i < table->count; i++) {
        struct bw_entry *job = table->entries[i];
        bw_forecast_update(&job->now.forecast,
                           bw_forecast_job(&governor->forecaster, job->recipe.key,
                                           job->recipe.fingerprint, job->now.rerunnable));
    }
}

void bw_job_succeed(struct bw_governor *governor, struct bw_entry *job)
{
    struct bw_watch *watch = &governor->watch;
    struct bw_lesson lesson = {job->recipe.key, job->recipe.fingerprint,
                               bw_track_curve(&job->track)};
    bool teaches =
        lesson.curve.cpu_ms >= TRIVIAL_CPU_MS || bw_curve_peak(&lesson.curve) >= TRIVIAL_BYTES;
    bw_move_warn_if_oversize(governor, job); /* it may have come and gone between two samples */
    bw_table_retire(&watch->table, job, BW_JOB_SUCCEEDED, teaches ? &lesson : NULL);
    watch->progress_ms = bw_monotonic_ms();
    watch->deferrals = 0;
    watch->trivial_streak = teaches ? 0 : watch->trivial_streak + 1;
    free(BW_TAKE(governor->lease_refusal)); /* the cap or the disk may have room by the next time */
    if (teaches) {
        bw_forecaster_learn(&governor->forecaster, &lesson.curve);
        update_guesses(governor);
    }
}
