#include "simulation.h"

#include <stdlib.h>
#include <string.h>

#include <govern/budget.h>
#include <govern/curve.h>
#include <govern/policy.h>

#define TICK_MS 100

struct live_job {
    size_t index;
    struct bw_track track;
};

struct machine {
    const struct simulation *setup;
    struct bw_forecaster forecaster;
    struct bw_policy_job *jobs;
    struct live_job *live; /* beside `jobs` */
    size_t count, arrived;
    uint64_t growth_bytes; /* in the last tick */
    struct simulated_result result;
};

/* A curve gives the most in each slice, which a compiler reaches by growing, not by a leap. */
uint64_t simulated_bytes(const struct bw_curve *curve, uint64_t cpu_ms)
{
    uint64_t scaled = cpu_ms * BW_CURVE_POINTS, point = scaled / curve->cpu_ms;
    uint64_t from = point > 0 ? curve->mib[point - 1] * BW_MIB : 0, to = curve->mib[point] * BW_MIB;
    return to < from ? to : from + (to - from) * (scaled % curve->cpu_ms) / curve->cpu_ms;
}

static void arrive(struct machine *machine)
{
    const struct simulation *setup = machine->setup;
    while (machine->count < setup->window && machine->arrived < setup->job_count) {
        size_t index = machine->arrived++;
        bool rerunnable = !setup->jobs[index].pinned;
        machine->live[machine->count] = (struct live_job){.index = index};
        machine->jobs[machine->count++] = (struct bw_policy_job){
            .state = setup->governed ? BW_JOB_HELD : BW_JOB_RUNNING,
            .rerunnable = rerunnable,
            .forecast = bw_forecast_job(&machine->forecaster, index, 0, rerunnable),
        };
    }
}

static uint64_t used_bytes(const struct machine *machine)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < machine->count; i++)
        bytes += machine->jobs[i].bytes;
    return bytes;
}

static unsigned running(const struct machine *machine)
{
    unsigned count = 0;
    for (size_t i = 0; i < machine->count; i++)
        count += machine->jobs[i].state == BW_JOB_RUNNING;
    return count;
}

static void evict(struct machine *machine, struct bw_policy_job *job, struct bw_track *track)
{
    struct bw_curve lost = bw_track_curve(track);
    bw_forecast_revise(&job->forecast, &lost);
    *track = (struct bw_track){0};
    job->state = BW_JOB_HELD;
    job->bytes = job->grown_bytes = job->cpu_ms = 0;
    job->evictions++;
    machine->result.evictions++;
    machine->result.most_evictions_of_one =
        BW_MAX(machine->result.most_evictions_of_one, job->evictions);
}

static struct bw_snapshot take_snapshot(const struct machine *machine)
{
    const struct simulation *setup = machine->setup;
    uint64_t used = used_bytes(machine), leased = machine->result.leased_bytes;
    uint64_t ram = setup->limit_bytes - SIMULATED_OVERHEAD_BYTES, swapped = bw_less(used, ram);
    struct bw_memory memory = {
        .ram_bytes = UINT64_MAX,
        .limit_bytes = setup->limit_bytes,
        .available_bytes = UINT64_MAX,
        .headroom_bytes = bw_less(ram, used),
        .disk_swap_free_bytes = bw_less(leased, swapped),
        .swap_allowed_bytes = UINT64_MAX,
    };
    struct bw_snapshot snapshot = {
        .margin_bytes = 2 * machine->growth_bytes,
        .cores = setup->cores,
        .lease = leased < setup->leasable_bytes ? BW_LEASE_AVAILABLE : BW_LEASE_UNAVAILABLE,
        .jobs = machine->jobs,
        .job_count = machine->count,
    };
    struct bw_usage usage = {.job_resident_bytes = used - swapped, .job_swapped_bytes = swapped};
    bw_budget_set(&snapshot, &memory, &usage, &(struct bw_options){0});
    return snapshot;
}

/* True if it changed anything. */
static bool govern(struct machine *machine)
{
    struct bw_snapshot snapshot = take_snapshot(machine);
    struct bw_decision decision = bw_policy_decide(&snapshot);
    machine->result.leased_bytes =
        BW_MIN(machine->result.leased_bytes + decision.lease_bytes, machine->setup->leasable_bytes);
    bool changed = decision.lease_bytes > 0;
    for (size_t i = 0; i < machine->count; i++) {
        struct bw_policy_job *job = &machine->jobs[i];
        changed |= job->move != BW_MOVE_NONE;
        if (job->move == BW_MOVE_START || job->move == BW_MOVE_RESUME)
            job->state = BW_JOB_RUNNING;
        else if (job->move == BW_MOVE_PAUSE)
            job->state = BW_JOB_PAUSED;
        else if (job->move == BW_MOVE_EVICT)
            evict(machine, job, &machine->live[i].track);
        else if (job->move == BW_MOVE_SACRIFICE)
            machine->result.end = SIMULATED_SACRIFICED;
        else if (job->move == BW_MOVE_GIVE_UP)
            machine->result.end = SIMULATED_GAVE_UP;
    }
    return changed;
}

static void retire(struct machine *machine, size_t i)
{
    struct bw_curve curve = bw_track_curve(&machine->live[i].track);
    bw_forecaster_learn(&machine->forecaster, &curve);
    if (machine->setup->finished)
        machine->setup->finished[machine->live[i].index] = true;
    size_t later = --machine->count - i;
    memmove(&machine->jobs[i], &machine->jobs[i + 1], later * sizeof *machine->jobs);
    memmove(&machine->live[i], &machine->live[i + 1], later * sizeof *machine->live);
    machine->result.jobs_finished++;
    for (size_t left = 0; left < machine->count; left++) {
        struct bw_policy_job *job = &machine->jobs[left];
        bw_forecast_update(
            &job->forecast,
            bw_forecast_job(&machine->forecaster, machine->live[left].index, 0, job->rerunnable));
    }
}

static void tick(struct machine *machine)
{
    unsigned runners = running(machine), cores = machine->setup->cores;
    uint64_t share_ms = TICK_MS * cores / BW_MAX(runners, cores);
    machine->result.most_running = BW_MAX(machine->result.most_running, runners);
    machine->result.wall_ms += TICK_MS;
    machine->growth_bytes = 0;

    for (size_t i = machine->count; i-- > 0;) {
        struct bw_policy_job *job = &machine->jobs[i];
        const struct bw_curve *curve = &machine->setup->jobs[machine->live[i].index].curve;
        if (job->state != BW_JOB_RUNNING)
            continue;
        uint64_t cpu_ms = job->cpu_ms + share_ms;
        if (cpu_ms >= curve->cpu_ms) {
            retire(machine, i);
            continue;
        }
        uint64_t bytes = simulated_bytes(curve, cpu_ms);
        machine->growth_bytes += bw_less(bytes, job->bytes);
        bw_policy_observe(job, cpu_ms, bytes);
        bw_track_add(&machine->live[i].track, cpu_ms, bytes);
    }
}

struct simulated_result simulate(const struct simulation *simulation)
{
    bw_autofree struct bw_policy_job *jobs = bw_alloc(simulation->window, sizeof *jobs);
    bw_autofree struct live_job *live = bw_alloc(simulation->window, sizeof *live);
    struct machine machine = {.setup = simulation, .jobs = jobs, .live = live};
    struct simulated_result *result = &machine.result;
    bw_forecaster_init(&machine.forecaster, simulation->lessons);

    while (result->end == SIMULATED_FINISHED && result->jobs_finished < simulation->job_count) {
        arrive(&machine);
        bool changed = simulation->governed && govern(&machine);
        if (!changed && running(&machine) == 0)
            result->end = SIMULATED_DEADLOCK;
        tick(&machine);
        if (used_bytes(&machine) + SIMULATED_OVERHEAD_BYTES >
                simulation->limit_bytes + result->leased_bytes &&
            result->end == SIMULATED_FINISHED)
            result->end = SIMULATED_KILLED;
    }
    bw_forecaster_clear(&machine.forecaster);
    return *result;
}

struct bw_lessons simulated_lessons(const struct simulation *simulation, unsigned error_percent)
{
    struct bw_lessons lessons = {0};
    for (size_t i = 0; i < simulation->job_count; i++) {
        struct bw_curve curve = simulation->jobs[i].curve;
        uint64_t percent = 100 - error_percent + (i * 7) % (2 * error_percent + 1);
        curve.cpu_ms = (uint32_t)(curve.cpu_ms * percent / 100);
        *BW_APPEND(lessons.items, lessons.count) = (struct bw_lesson){.key = i, .curve = curve};
    }
    return lessons;
}
