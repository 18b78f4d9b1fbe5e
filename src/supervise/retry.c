/* A run: attempts, and between them the remedy for each failure. */
#include <stdlib.h>

#include <buildwarden/remedy.h>
#include <buildwarden/sys/memory.h>
#include <buildwarden/sys/text.h>
#include <buildwarden/sys/units.h>

#include "supervisor.h"

static void on_swap_wanted(struct bw_governor_host *host, uint64_t bytes)
{
    struct bw_supervisor *supervisor = BW_OWNER(host, struct bw_supervisor, governor_host);
    /* The governor hears the answer to a request that is already under way. */
    if (supervisor->lease_is_pending)
        return;
    supervisor->lease_is_pending = true;
    bw_swap_lease(supervisor->swap, bytes);
}

static void on_swap_answered(struct bw_swap_listener *listener, uint64_t bytes, const char *reason)
{
    struct bw_supervisor *supervisor = BW_OWNER(listener, struct bw_supervisor, swap_listener);
    supervisor->lease_is_pending = false;
    supervisor->leased_bytes = bytes;
    if (bytes == 0)
        bw_fail(&supervisor->lease_refusal, 0, "no swap could be added: %s", reason);
    bw_governor_swap_answered(supervisor->governor, bytes, reason);
}

static void on_end_wanted(struct bw_governor_host *host)
{
    bw_supervisor_end_build(BW_OWNER(host, struct bw_supervisor, governor_host));
}

static void on_server_found(struct bw_governor_host *host, struct bw_process_id server)
{
    struct bw_supervisor *supervisor = BW_OWNER(host, struct bw_supervisor, governor_host);
    bw_child_order(&supervisor->child, (struct bw_order){BW_ORDER_FOLLOW, .server = server});
}

static bool can_lease_swap(const struct bw_supervisor *supervisor)
{
    /* A cgroup that may not use all the swap there is would have no use for more. */
    struct bw_memory memory;
    return supervisor->assignment->options->swap != BW_SWAP_OFF &&
           bw_memory_read("", &memory) == 0 &&
           memory.swap_allowed_bytes > memory.disk_swap_free_bytes && bw_swap_check(NULL) == 0;
}

/* Returns false where the changes ask for swap and got none. */
static bool lease_swap_for(struct bw_supervisor *supervisor, const struct bw_changes *changes)
{
    const struct bw_action *action = bw_changes_find(changes, BW_ACTION_ADD_SWAP);
    if (!action)
        return true;
    supervisor->leased_bytes = 0;
    if (supervisor->assignment->options->swap == BW_SWAP_OFF)
        bw_fail(&supervisor->lease_refusal, 0, "no swap is added under --swap off");
    else
        on_swap_wanted(&supervisor->governor_host, action->amount);
    while (supervisor->lease_is_pending && supervisor->stop_signal == 0)
        bw_supervisor_turn(supervisor, BW_FOR_EVER_MS);
    return supervisor->leased_bytes > 0 || supervisor->stop_signal != 0;
}

static void wait_as_planned(struct bw_supervisor *supervisor, const struct bw_changes *changes)
{
    const struct bw_action *action = bw_changes_find(changes, BW_ACTION_WAIT);
    uint64_t deadline_ms = bw_monotonic_ms() + (action ? action->amount * 1000 : 0);
    while (supervisor->stop_signal == 0 && bw_monotonic_ms() < deadline_ms)
        bw_supervisor_turn(supervisor, bw_less(deadline_ms, bw_monotonic_ms()));
}

static bool has_attempts_left(const struct bw_supervisor *supervisor)
{
    return supervisor->run->attempt_count < supervisor->assignment->options->max_attempts;
}

/* The record holds only what was done, so a plan that is not carried out keeps just the reason. */
static void withdraw(struct bw_plan *plan, const char *obstacle)
{
    bw_autofree char *remedy = bw_changes_describe(&plan->changes);
    bool is_plain_retry = bw_changes_are_empty(&plan->changes);
    bw_plan_clear(plan);
    *plan = (struct bw_plan){
        .refusal = is_plain_retry ? bw_copy(obstacle) : bw_format("%s (%s)", remedy, obstacle),
    };
}

/* Returns BW_STOP_NONE where the next attempt is ready to be made. */
static enum bw_stop_reason carry_out(struct bw_supervisor *supervisor, struct bw_plan *plan)
{
    struct bw_error error;
    if (!has_attempts_left(supervisor)) {
        bw_fail(&error, 0, "--max-attempts is %u", supervisor->assignment->options->max_attempts);
        withdraw(plan, error.text);
        return BW_STOP_ATTEMPTS_EXHAUSTED;
    }
    if (!bw_input_rewind(&supervisor->input)) {
        withdraw(plan, "the command has used up its stdin; with `< FILE` it could start again");
        return BW_STOP_NO_REMEDY;
    }
    if (!lease_swap_for(supervisor, &plan->changes)) {
        withdraw(plan, supervisor->lease_refusal.text);
        return BW_STOP_DOES_NOT_FIT;
    }
    if (bw_remedy_perform(&plan->changes, supervisor->assignment->command, &error) < 0) {
        withdraw(plan, error.text);
        return BW_STOP_NO_REMEDY;
    }
    return BW_STOP_NONE;
}

static enum bw_stop_reason reason_for_signal(const struct bw_supervisor *supervisor)
{
    const struct bw_assignment *assignment = supervisor->assignment;
    bool will_resume = assignment->will_resume && assignment->will_resume(supervisor->run->id);
    return will_resume || supervisor->stop_signal == SIGHUP ? BW_STOP_INTERRUPTED
                                                            : BW_STOP_CANCELLED;
}

static enum bw_stop_reason decide(struct bw_supervisor *supervisor, struct bw_attempt *attempt,
                                  enum bw_verdict verdict)
{
    if (bw_exit_is_success(attempt->exit))
        return BW_STOP_SUCCEEDED;
    if (supervisor->stop_signal != 0)
        return reason_for_signal(supervisor);
    /* The governor has tried the job alone, and has asked for swap. */
    if (verdict == BW_VERDICT_DOES_NOT_FIT)
        return BW_STOP_DOES_NOT_FIT;

    const struct bw_situation situation = {
        .options = supervisor->assignment->options,
        .typed = supervisor->assignment->command,
        .run = supervisor->run,
        .can_lease_swap = can_lease_swap(supervisor),
    };
    attempt->plan = bw_remedy_plan(attempt->cause, &situation);
    return attempt->plan.retry ? carry_out(supervisor, &attempt->plan) : BW_STOP_NO_REMEDY;
}

/* A plan's changes become the run's only once an attempt is made with them. */
static void adopt_last_plan(struct bw_run *run)
{
    const struct bw_attempt *last = bw_run_last_attempt(run);
    if (last && last->plan.retry)
        bw_changes_merge(&run->changes, &last->plan.changes);
}

static enum bw_stop_reason make_attempts(struct bw_supervisor *supervisor)
{
    struct bw_run *run = supervisor->run;
    if (!has_attempts_left(supervisor))
        return BW_STOP_ATTEMPTS_EXHAUSTED;
    adopt_last_plan(run);
    /* Swap that an earlier supervisor leased for these changes went with it. */
    if (!lease_swap_for(supervisor, &run->changes))
        bw_publish_notice(supervisor->assignment->listener, BW_NOTICE_WARNING, "%s",
                          supervisor->lease_refusal.text);

    for (;;) {
        bw_signals_deliver(&supervisor->signals);
        if (supervisor->stop_signal != 0) {
            run->exit = (struct bw_exit){.known = true, .signal = supervisor->stop_signal};
            return reason_for_signal(supervisor);
        }
        adopt_last_plan(run);
        enum bw_verdict verdict = bw_attempt_make(supervisor);
        struct bw_attempt *attempt = bw_run_last_attempt(run);
        enum bw_stop_reason reason = decide(supervisor, attempt, verdict);
        bw_supervisor_publish_run(supervisor, BW_EVENT_ATTEMPT_ENDED);
        if (reason != BW_STOP_NONE) {
            run->exit = attempt->exit;
            return reason;
        }
        wait_as_planned(supervisor, &attempt->plan.changes);
    }
}

static enum bw_status status_for(enum bw_stop_reason reason)
{
    switch (reason) {
    case BW_STOP_SUCCEEDED:
        return BW_STATUS_SUCCEEDED;
    case BW_STOP_CANCELLED:
        return BW_STATUS_CANCELLED;
    case BW_STOP_INTERRUPTED:
        return BW_STATUS_INTERRUPTED;
    default:
        return BW_STATUS_FAILED;
    }
}

static void set_up_ladder(struct bw_supervisor *supervisor)
{
    const struct bw_assignment *assignment = supervisor->assignment;
    const struct bw_options *options = assignment->options;
    bw_swap_sweep();

    uint64_t cap_bytes = options->swap == BW_SWAP_CAPPED ? options->swap_cap_bytes : UINT64_MAX;
    supervisor->swap_listener.answered = on_swap_answered;
    supervisor->swap = bw_swap_new(&supervisor->loop, cap_bytes, &supervisor->swap_listener);

    supervisor->governor_host = (struct bw_governor_host){
        .lease_swap = on_swap_wanted,
        .end_attempt = on_end_wanted,
        .follow = on_server_found,
    };
    supervisor->governor = bw_governor_new(&(struct bw_governor_setup){
        .loop = &supervisor->loop,
        .options = options,
        .lessons = assignment->lessons,
        .listener = assignment->listener,
        .host = &supervisor->governor_host,
    });
}

void bw_supervisor_run(struct bw_supervisor *supervisor, const struct bw_assignment *assignment,
                       struct bw_run *run)
{
    uint64_t start_ms = bw_monotonic_ms();
    supervisor->assignment = assignment;
    supervisor->run = run;
    supervisor->input = bw_input_mark();
    run->status = BW_STATUS_RUNNING;
    run->stop_reason = BW_STOP_NONE;
    run->exit = (struct bw_exit){0};
    if (run->attempt_count == 0)
        run->started_at_ms = bw_epoch_ms();

    set_up_ladder(supervisor);
    run->stop_reason = make_attempts(supervisor);
    bw_swap_free(BW_TAKE(supervisor->swap));
    bw_governor_free(BW_TAKE(supervisor->governor));

    run->status = status_for(run->stop_reason);
    run->duration_ms += bw_monotonic_ms() - start_ms;
    bw_supervisor_publish_run(supervisor, BW_EVENT_RUN_ENDED);
}
