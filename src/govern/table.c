#include "table.h"

#include <stdlib.h>
#include <string.h>

#include <buildwarden/sys/units.h>

/* A job has given up its core once it has slept through this many samples, and is this old. */
#define IDLE_SAMPLES 2
#define IDLE_AFTER_MS 250

struct bw_entry *bw_table_add(struct bw_table *table, struct bw_process_id root,
                              struct bw_recipe recipe, struct bw_forecast forecast)
{
    struct bw_entry *job = BW_NEW(struct bw_entry);
    *job = (struct bw_entry){
        .now = {.state = BW_JOB_HELD, .rerunnable = recipe.rerunnable, .forecast = forecast},
        .record.name = recipe.name,
        .record.output = recipe.outputs.count > 0 ? recipe.outputs.items[0] : NULL,
        .record.key = recipe.key,
        .recipe = recipe,
        .root = root,
    };
    *BW_APPEND(table->entries, table->count) = job;
    table->counters.most_jobs = BW_MAX(table->counters.most_jobs, (unsigned)table->count);
    return job;
}

struct bw_entry *bw_table_find(const struct bw_table *table, pid_t root)
{
    for (size_t i = 0; i < table->count; i++)
        if (table->entries[i]->root.pid == root)
            return table->entries[i];
    return NULL;
}

static void close_account(struct bw_entry *job, uint64_t now_ms)
{
    uint64_t spent_ms = job->announced ? now_ms - job->state_since_ms : 0;
    if (job->now.state == BW_JOB_HELD)
        job->record.held_ms += spent_ms;
    else if (job->now.state == BW_JOB_PAUSED)
        job->record.paused_ms += spent_ms;
    else
        job->record.run_ms += spent_ms;
    job->state_since_ms = now_ms;
}

void bw_table_set_state(struct bw_table *table, struct bw_entry *job, enum bw_job_state state)
{
    uint64_t now_ms = bw_monotonic_ms();
    close_account(job, now_ms);
    if (job->now.state == BW_JOB_HELD)
        job->try_since_ms = now_ms;
    if (!job->announced)
        job->record.number = ++table->jobs_announced;
    job->announced = true;
    job->sleepy_samples = 0;
    job->now.idle = false;

    job->record.state = job->now.state = state;
    job->record.cpu_ms = job->now.cpu_ms;
    job->record.evictions = job->now.evictions;
    job->record.oom_kills = job->now.kills;
    bw_publish(table->listener, (struct bw_event){.type = BW_EVENT_JOB, .job = &job->record});
}

void bw_table_hold_again(struct bw_table *table, struct bw_entry *job)
{
    struct bw_curve lost = bw_track_curve(&job->track);
    bw_forecast_revise(&job->now.forecast, &lost);
    close_account(job, bw_monotonic_ms());
    job->record.lost_ms += job->record.run_ms;
    job->record.run_ms = job->now.cpu_ms = job->now.bytes = job->now.grown_bytes = 0;
    job->now.released = false;
    job->track = (struct bw_track){0};
    job->fate = BW_FATE_OPEN;
    bw_table_set_state(table, job, BW_JOB_HELD);
}

void bw_table_retire(struct bw_table *table, struct bw_entry *job, enum bw_job_state end,
                     const struct bw_lesson *lesson)
{
    job->record.lesson = lesson;
    bw_table_set_state(table, job, end);

    BW_FOR_MEMBERS (member, &table->census) {
        if (member->job == job) {
            member->job = NULL;
            member->examined = true; /* mold leaves a child to tidy up, which is no new job */
        }
    }
    if (job->keeper)
        bw_census_dismiss(&table->census, job->root.pid);

    size_t place = 0;
    while (table->entries[place] != job)
        place++;
    memmove(&table->entries[place], &table->entries[place + 1],
            (--table->count - place) * sizeof *table->entries);
    bw_recipe_clear(&job->recipe);
    free(job);
}

/* An orphan within a job keeps the job that it had. */
static void assign_members(struct bw_table *table)
{
    const struct bw_census *census = &table->census;
    for (size_t i = 0; i < table->count; i++) {
        struct bw_member *root = bw_census_find(census, table->entries[i]->root.pid);
        if (!root)
            continue;
        root->job = table->entries[i];
        for (struct bw_member *tool = root;
             (tool = bw_census_find(census, tool->process.parent)) && !tool->is_tool;)
            tool->is_tool = true;
    }
    BW_FOR_MEMBERS (member, census) {
        const struct bw_member *ancestor = member;
        for (size_t steps = 0; ancestor && !ancestor->job && steps < census->count; steps++)
            ancestor = bw_census_find(census, ancestor->process.parent);
        member->job = ancestor ? ancestor->job : NULL;
    }
}

static void measure_job(const struct bw_table *table, struct bw_entry *job,
                        struct bw_totals *totals)
{
    uint64_t resident = 0, swapped = 0, cpu_ms = 0;
    bool runnable = false;
    BW_FOR_MEMBERS (member, &table->census) {
        if (member->job != job || member->is_staff)
            continue;
        resident += member->bytes;
        swapped += member->swapped_bytes;
        cpu_ms += member->process.cpu_ms + member->process.children_cpu_ms;
        runnable |= member->process.state == 'R';
        totals->major_faults += job->now.state == BW_JOB_RUNNING ? member->process.major_faults : 0;
    }
    totals->job_bytes += resident;
    totals->job_swapped_bytes += swapped;
    totals->grown_bytes += bw_less(resident + swapped, job->now.bytes);
    totals->cpu_ms += bw_less(cpu_ms, job->now.cpu_ms);

    bw_policy_observe(&job->now, cpu_ms, resident + swapped);
    job->sleepy_samples = runnable ? 0 : job->sleepy_samples + 1;
    job->now.idle = job->sleepy_samples >= IDLE_SAMPLES &&
                    bw_monotonic_ms() - job->state_since_ms >= IDLE_AFTER_MS;
    job->record.peak_bytes = BW_MAX(job->record.peak_bytes, job->now.bytes);
    bw_track_add(&job->track, job->now.cpu_ms, job->now.bytes);
}

struct bw_totals bw_table_measure(struct bw_table *table)
{
    struct bw_totals totals = {0};
    assign_members(table);
    for (size_t i = 0; i < table->count; i++)
        if (table->entries[i]->now.state != BW_JOB_HELD)
            measure_job(table, table->entries[i], &totals);
    BW_FOR_MEMBERS (member, &table->census) {
        if (!member->job)
            *(member->is_tool ? &totals.tool_bytes : &totals.sibling_bytes) += member->bytes;
        else if (member->job->now.state == BW_JOB_HELD)
            totals.waiting_bytes += member->bytes;
        totals.settling |= member->is_dying;
    }
    return totals;
}

size_t bw_table_count(const struct bw_table *table, enum bw_job_state state)
{
    size_t count = 0;
    for (size_t i = 0; i < table->count; i++)
        count += table->entries[i]->now.state == state;
    return count;
}

uint64_t bw_table_bytes(const struct bw_table *table)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < table->count; i++)
        bytes += table->entries[i]->now.bytes;
    return bytes;
}

void bw_table_signal(const struct bw_table *table, const struct bw_entry *job, int signal_number)
{
    BW_FOR_MEMBERS (member, &table->census) {
        if (member->job == job && !member->is_staff)
            bw_process_signal(member->process.id, signal_number);
    }
}
