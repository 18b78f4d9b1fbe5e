#include "policy.h"

#include "curve.h"
#include "outlook.h"
#include "ranking.h"

/* A paused job needs this much more room to resume than it needed to go on, or it would stutter. */
#define RESUME_SLACK_BYTES (32 * BW_MIB)

/*
 * A job that has been set back this often gets no more head starts, and one that has been evicted
 * more often still waits to lead. Making it wait after two evictions cost 15% in a replay on 6
 * cores.
 */
#define MOST_SETBACKS 3
#define MOST_EVICTIONS 4
#define KILLS_BEFORE_RUNNING_ALONE 2

/* A job's recent growth is that of about this part of its life. */
#define RECENT_PART 16

void bw_policy_observe(struct bw_policy_job *job, uint64_t cpu_ms, uint64_t bytes)
{
    uint64_t worked_ms = bw_less(cpu_ms, job->cpu_ms);
    job->cpu_ms += worked_ms;
    uint64_t recent_ms = BW_MAX(job->cpu_ms / RECENT_PART, 1);
    uint64_t still_recent = job->grown_bytes * bw_less(recent_ms, worked_ms) / recent_ms;
    job->grown_bytes = bw_less(still_recent + bytes, job->bytes);
    job->bytes = bytes;
    bw_forecast_align(&job->forecast, job->cpu_ms, bytes);
}

/* The jobs of one decision, best first. */
struct round {
    const struct bw_snapshot *snapshot;
    struct bw_policy_job **started, **held;
    size_t started_count, held_count;
    uint64_t used_bytes;
    bool settling;
    const struct bw_policy_job *blocked; /* the best job that waits only for lesser ones' memory */
    struct bw_outlook outlook;
    struct bw_decision decision;
};

static bool must_run_alone(const struct bw_policy_job *job)
{
    return job->kills >= KILLS_BEFORE_RUNNING_ALONE;
}

static void rank(struct round *round)
{
    const struct bw_snapshot *snapshot = round->snapshot;
    for (size_t i = 0; i < snapshot->job_count; i++) {
        struct bw_policy_job *job = &snapshot->jobs[i];
        job->move = BW_MOVE_NONE;
        round->used_bytes += job->bytes;
        if (job->state == BW_JOB_HELD)
            round->held[round->held_count++] = job;
        else if (job->state == BW_JOB_EVICTING)
            round->settling = true;
        else
            round->started[round->started_count++] = job;
    }
    bw_rank_started(round->started, round->started_count);
}

static void let_run(struct bw_policy_job *job)
{
    job->move = job->state == BW_JOB_PAUSED ? BW_MOVE_RESUME : BW_MOVE_NONE;
}

static void let_wait(struct bw_policy_job *job)
{
    job->move = job->state == BW_JOB_RUNNING ? BW_MOVE_PAUSE : BW_MOVE_NONE;
}

static bool will_run(const struct bw_policy_job *job)
{
    return job->state == BW_JOB_RUNNING ? job->move == BW_MOVE_NONE
                                        : job->move == BW_MOVE_RESUME || job->move == BW_MOVE_START;
}

/* Those that the best `count` of the started jobs will use. */
static size_t busy_cores(const struct round *round, size_t count)
{
    size_t busy = 0;
    for (size_t i = 0; i < count; i++)
        busy += will_run(round->started[i]) && !round->started[i]->idle;
    return busy;
}

static bool exceeds(const struct round *round, uint64_t limit_bytes)
{
    return round->used_bytes + round->snapshot->margin_bytes > limit_bytes;
}

/* Pause */

/* It cannot finish yet, but it can grow into `room` and then wait for the others to end. */
static void allow_head_start(struct round *round, const struct bw_policy_job *job, uint64_t room)
{
    bw_outlook_book_wait(&round->outlook, room);
    round->decision.leeway_bytes = BW_MIN(round->decision.leeway_bytes, bw_less(room, job->bytes));
}

/* What jobs that are on course to finish, or level, may take of the reserve to save a pause. */
static uint64_t grace_bytes(const struct bw_snapshot *snapshot)
{
    return bw_less(snapshot->tolerated_bytes, snapshot->evict_above_bytes);
}

/* Stopping a job that is not growing would save nothing, and it may end where it stands. */
static uint64_t plateau_room(const struct bw_policy_job *job)
{
    uint64_t ripple = job->bytes / 128;
    return job->state == BW_JOB_RUNNING && job->grown_bytes < ripple ? job->bytes + ripple : 0;
}

static void plan_follower(struct round *round, size_t place, uint64_t pinned_bytes)
{
    struct bw_policy_job *job = round->started[place];
    const struct bw_snapshot *snapshot = round->snapshot;
    struct bw_outlook outlook = round->outlook;
    uint64_t slack = job->state == BW_JOB_PAUSED ? RESUME_SLACK_BYTES : 0;
    outlook.budget_bytes = bw_less(outlook.budget_bytes, pinned_bytes + slack);
    uint64_t room = bw_outlook_lasting_room(&outlook);
    uint64_t budget_bytes = bw_less(snapshot->budget_bytes, slack);
    outlook.budget_bytes += grace_bytes(snapshot);
    bool could_finish = bw_outlook_fits(&outlook, job);
    bool may_run = !snapshot->thrashing &&
                   (job->state == BW_JOB_RUNNING || busy_cores(round, place) < snapshot->cores);
    bool within_grace = !exceeds(round, budget_bytes + grace_bytes(snapshot));

    if ((job->released && !exceeds(round, snapshot->ceiling_bytes)) ||
        (may_run && could_finish && within_grace)) {
        let_run(job);
        bw_outlook_book_run(&round->outlook, job);
    } else if (may_run && job->bytes < room && !exceeds(round, budget_bytes)) {
        let_run(job);
        allow_head_start(round, job, room);
    } else if (may_run && plateau_room(job) > 0 && within_grace) {
        allow_head_start(round, job, plateau_room(job));
    } else {
        let_wait(job);
        bw_outlook_book_wait(&round->outlook, job->bytes);
        if (may_run && could_finish)
            round->blocked = round->blocked ?: job;
    }
}

/* Each job gets what its betters leave, less what lesser jobs hold and cannot give back. */
static void plan_started(struct round *round)
{
    uint64_t pinned_bytes = 0;
    for (size_t i = 0; i < round->started_count; i++)
        pinned_bytes += round->started[i]->rerunnable ? 0 : round->started[i]->bytes;

    for (size_t i = 0; i < round->started_count; i++) {
        struct bw_policy_job *job = round->started[i];
        pinned_bytes -= job->rerunnable ? 0 : job->bytes;
        if (i == 0) {
            let_run(job);
            bw_outlook_book_run(&round->outlook, job);
        } else {
            plan_follower(round, i, pinned_bytes);
        }
    }
}

/* Evict and Swap */

static struct bw_policy_job *cheapest_follower(const struct round *round, bool rerunnable)
{
    for (size_t i = round->started_count - 1; i > 0; i--)
        if (round->started[i]->rerunnable == rerunnable &&
            round->started[i]->bytes >= BW_NOTABLE_BYTES)
            return round->started[i];
    return NULL;
}

static void ask_for_swap(struct round *round, uint64_t shortfall_bytes)
{
    if (round->snapshot->lease == BW_LEASE_AVAILABLE)
        round->decision.lease_bytes =
            BW_MAX(BW_MAX(shortfall_bytes + shortfall_bytes / 4, round->used_bytes / 2),
                   BW_SMALLEST_LEASE_BYTES);
}

/* The job's history may say that it will not fit, long before it has grown that far. */
static void lease_ahead(struct round *round, const struct bw_policy_job *leader)
{
    uint64_t peak = bw_curve_peak(&leader->forecast.curve);
    if (leader->forecast.basis == BW_BASIS_KNOWN &&
        round->snapshot->standing == BW_STANDING_ALONE && peak > round->snapshot->ceiling_bytes)
        ask_for_swap(round, peak - round->snapshot->ceiling_bytes);
}

static void stop_leader(struct round *round)
{
    let_wait(round->started[0]);
    round->decision.out_of_memory = true;
}

static void give_way(struct round *round)
{
    struct bw_policy_job *victim =
        cheapest_follower(round, true) ?: cheapest_follower(round, false) ?: round->started[0];
    if (victim->rerunnable)
        victim->move = BW_MOVE_EVICT;
    else if (round->snapshot->standing == BW_STANDING_YIELDING)
        victim->move = BW_MOVE_SACRIFICE;
    else
        let_wait(victim);
}

/* The leader is at the ceiling, and there is no follower to evict. */
static void face_ceiling(struct round *round)
{
    const struct bw_snapshot *snapshot = round->snapshot;
    struct bw_policy_job *leader = round->started[0];
    struct bw_policy_job *pinned = cheapest_follower(round, false);
    if (round->settling || snapshot->standing == BW_STANDING_SENIOR ||
        snapshot->lease != BW_LEASE_UNAVAILABLE)
        stop_leader(round);
    else if (pinned)
        pinned->move = BW_MOVE_SACRIFICE;
    else if (round->used_bytes < snapshot->ceiling_bytes || leader->bytes < BW_NOTABLE_BYTES)
        return; /* It may fit by a hair, and nothing is lost by letting it try. */
    else if (snapshot->squeezed && leader->rerunnable)
        leader->move = BW_MOVE_EVICT;
    else
        leader->move = BW_MOVE_GIVE_UP;
}

static void make_room(struct round *round)
{
    const struct bw_snapshot *snapshot = round->snapshot;
    struct bw_policy_job *evictable = cheapest_follower(round, true);
    if (evictable && !round->settling) {
        bool is_in_the_way = round->blocked && round->blocked != evictable;
        if (exceeds(round, is_in_the_way ? snapshot->evict_above_bytes : snapshot->tolerated_bytes))
            evictable->move = BW_MOVE_EVICT;
        return;
    }
    if (exceeds(round, snapshot->lease_above_bytes) && !round->settling &&
        snapshot->standing == BW_STANDING_ALONE)
        ask_for_swap(round, 0);
    if (exceeds(round, snapshot->ceiling_bytes))
        face_ceiling(round);
}

/* Behind a senior build, not even the leader has a right to run. */
static void make_room_among_rivals(struct round *round)
{
    const struct bw_snapshot *snapshot = round->snapshot;
    struct bw_policy_job *leader = round->started[0];
    if (snapshot->standing == BW_STANDING_YIELDING || exceeds(round, snapshot->ceiling_bytes)) {
        let_wait(leader);
        if (!round->settling)
            give_way(round);
        return;
    }
    make_room(round);
    if (exceeds(round, snapshot->first_job_bytes) && !leader->released)
        let_wait(leader);
}

/* Hold */

static bool fits(const struct round *round, const struct bw_policy_job *job)
{
    return !must_run_alone(job) && job->evictions < MOST_EVICTIONS &&
           bw_outlook_fits(&round->outlook, job);
}

/* Whether it is worth starting a job that will have to wait part-way, or be evicted. */
static bool merits_head_start(const struct round *round, const struct bw_policy_job *job)
{
    if (!job->rerunnable || must_run_alone(job) || job->evictions + job->kills >= MOST_SETBACKS)
        return false;
    const struct bw_curve *curve = &job->forecast.curve;
    uint64_t early_bytes = bw_curve_most(curve, 0, curve->cpu_ms / 12);
    return bw_outlook_lasting_room(&round->outlook) > early_bytes + RESUME_SLACK_BYTES;
}

static void start(struct round *round, struct bw_policy_job *job)
{
    job->move = BW_MOVE_START;
    if (bw_outlook_fits(&round->outlook, job))
        bw_outlook_book_run(&round->outlook, job);
    else
        allow_head_start(round, job, bw_outlook_lasting_room(&round->outlook));
}

static struct bw_policy_job *choose(const struct round *round)
{
    for (size_t i = 0; i < round->held_count; i++) {
        struct bw_policy_job *job = round->held[i];
        if (job->move == BW_MOVE_NONE && fits(round, job))
            return job;
    }
    for (size_t i = 0; i < round->held_count; i++)
        if (round->held[i]->move == BW_MOVE_NONE && merits_head_start(round, round->held[i]))
            return round->held[i];
    return NULL;
}

/* One job may always run, unless that would only have it evicted for someone else's sake. */
static bool may_lead(const struct round *round, const struct bw_policy_job *job)
{
    return BW_MAX(bw_curve_peak(&job->forecast.curve), RESUME_SLACK_BYTES) <=
           round->snapshot->first_job_bytes;
}

static void admit(struct round *round)
{
    const struct bw_snapshot *snapshot = round->snapshot;
    size_t busy = busy_cores(round, round->started_count);
    if (round->held_count == 0 || busy >= snapshot->cores || snapshot->draining ||
        snapshot->standing == BW_STANDING_YIELDING)
        return;

    struct bw_policy_job *leader = round->started_count > 0 ? round->started[0] : NULL;
    if (leader)
        bw_rank_held(round->held, round->held_count);
    else
        bw_rank_candidates(round->held, round->held_count, round->outlook.budget_bytes);
    for (size_t i = 0; !leader && !round->settling && i < round->held_count; i++) {
        if (may_lead(round, round->held[i])) {
            leader = round->held[i];
            start(round, leader);
            busy++;
        }
    }
    if (!leader || must_run_alone(leader) || snapshot->thrashing ||
        exceeds(round, snapshot->budget_bytes))
        return;
    for (struct bw_policy_job *job; busy < snapshot->cores && (job = choose(round)); busy++)
        start(round, job);
}

/* The running jobs may be waiting for one that is not, through a pipe or a lock. */
static void release_one(struct round *round)
{
    for (size_t i = 0; i < round->started_count; i++) {
        if (round->started[i]->state == BW_JOB_PAUSED && round->started[i]->move == BW_MOVE_NONE) {
            round->started[i]->move = BW_MOVE_RESUME;
            return;
        }
    }
    if (round->held_count > 0)
        round->held[0]->move = BW_MOVE_START;
}

struct bw_decision bw_policy_decide(const struct bw_snapshot *snapshot)
{
    bw_autofree struct bw_policy_job **ranks = bw_alloc(2 * snapshot->job_count, sizeof *ranks);
    struct round round = {
        .snapshot = snapshot,
        .started = ranks,
        .held = ranks + snapshot->job_count,
        .settling = snapshot->settling,
        .outlook = bw_outlook_new(snapshot),
        .decision.leeway_bytes = UINT64_MAX,
    };
    rank(&round);
    plan_started(&round);
    if (round.started_count > 0 && snapshot->standing >= BW_STANDING_JUNIOR) {
        make_room_among_rivals(&round);
    } else if (round.started_count > 0) {
        lease_ahead(&round, round.started[0]);
        make_room(&round);
    }
    admit(&round);
    if (snapshot->stuck && !round.decision.out_of_memory)
        release_one(&round);
    round.decision.growth_bytes = bw_less(bw_outlook_peak(&round.outlook), round.used_bytes);
    return round.decision;
}
