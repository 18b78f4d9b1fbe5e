/* What the daemon starts for each ticket: an ordinary run, in the ticket's surroundings. */
#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <inttypes.h>
#include <unistd.h>

#include <buildwarden/daemon.h>
#include <buildwarden/diagnose.h>

#include "cli.h"
#include "launch.h"
#include "on_finish.h"

#define ON_FINISH_PATIENCE_MS 60000

/* A ticket, and what its words come to today. */
struct errand {
    int64_t id;
    struct bw_ticket ticket;
    struct bw_options options;
    struct bw_command command;
};

static void clear_errand(struct errand *errand)
{
    bw_ticket_clear(&errand->ticket);
    bw_options_clear(&errand->options);
    bw_command_clear(&errand->command);
}

/* A folder that is gone is left to the launch, which says so and still runs --on-finish. */
static int read_errand(struct errand *errand, struct bw_error *error)
{
    int result = bw_spool_read(errand->id, &errand->ticket, error);
    if (result < 0)
        return result;

    const struct bw_command *submit = &errand->ticket.submit;
    bool entered = bw_ticket_enter(&errand->ticket) == 0;
    if (!bw_take_run_options((int)submit->argv.count, submit->argv.items, BW_OPERANDS_COMMAND,
                             &errand->options))
        return entered ? bw_fail(error, -EINVAL,
                                 "its options or config.json no longer hold; the same words "
                                 "after `buildwarden run` will say why")
                       : bw_fail(error, -ENOENT, "its folder %s is gone", submit->cwd);

    errand->command = (struct bw_command){
        .argv = bw_strings_from(submit->argv.items + optind),
        .env = bw_strings_from(submit->env.items),
        .cwd = bw_copy(submit->cwd),
    };
    if (errand->command.argv.count == 0)
        return bw_fail(error, -EINVAL, "it has no command");

    struct bw_rules *rules;
    result = bw_rules_load(&errand->options.rule_files, &rules, error);
    if (result == 0)
        bw_rules_free(rules);
    return result;
}

static bool has_ended(const struct bw_run *run)
{
    return run->status == BW_STATUS_SUCCEEDED || run->status == BW_STATUS_FAILED ||
           run->status == BW_STATUS_CANCELLED;
}

/* Returns 1 where the run is to start, and 0 where nothing is left to do for it. */
static int prepare(struct bw_history *history, struct errand *errand, struct bw_error *error)
{
    bw_autorun struct bw_run run = {0};
    int result = bw_history_run(history, errand->id, &run, error);
    if (result < 0)
        return result == -ENOENT ? 0 : result;
    if (has_ended(&run))
        return 0;

    struct bw_error reason;
    if (read_errand(errand, &reason) < 0)
        return bw_spool_fail(history, errand->id, reason.text, error);
    if (run.status == BW_STATUS_INTERRUPTED) {
        bw_discard_unsettled(history, &run, &errand->command, bw_rebooted_since_last_start());
        if (errand->options.no_resume)
            return 0;
    }
    bw_note_start();
    return 1;
}

/* stderr leads to the daemon's log, which is no place for the build's output. */
static struct bw_exit supervise(const struct errand *errand, struct bw_run *outcome)
{
    bw_autoclose int log = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
    dup2(STDOUT_FILENO, STDERR_FILENO);

    struct bw_exit exit = bw_launch(&(struct bw_launch){
        .command = &errand->command,
        .options = &errand->options,
        .run_id = errand->id,
        .outcome = outcome,
        .will_resume = bw_spool_has,
        .guarded_fd = BW_TURN_FD,
    });
    dup2(log, STDERR_FILENO);
    return exit;
}

/* The next run waits for --on-finish, but a notification that hangs must not cost the night. */
static uint64_t patience_ms(const struct bw_options *options)
{
    return options->stall_ms > 0 ? BW_MIN(options->stall_ms, ON_FINISH_PATIENCE_MS)
                                 : BW_ENDLESS_PATIENCE_MS;
}

static void conclude(const struct errand *errand, const struct bw_run *run)
{
    if (errand->options.on_finish)
        bw_run_on_finish(errand->options.on_finish, run, patience_ms(&errand->options));
    bw_spool_remove(errand->id);
    close(BW_TURN_FD);
    close(BW_AWAKE_FD);

    /* The daemon may have been killed meanwhile, and then nobody else would start the next run. */
    if (bw_spool_backlog().count > 0)
        bw_daemon_wake(NULL, NULL);
}

static int take_up(int64_t id, struct bw_exit *exit, struct bw_error *error)
{
    bw_autohistory struct bw_history *history = NULL;
    BW_CLEANUP(clear_errand) struct errand errand = {.id = id};
    int result = bw_history_open(BW_HISTORY_RECORD, &history, error);
    if (result == 0)
        result = prepare(history, &errand, error);
    if (result < 0)
        return result;

    /* The supervisor's own word counts, for a full disk may keep the end from the history. */
    bw_autorun struct bw_run run = {0};
    bool starts = result > 0;
    if (starts)
        *exit = supervise(&errand, &run);
    if (run.id == 0)
        bw_history_run(history, id, &run, NULL);

    /* A run that a shutdown has interrupted keeps its ticket. */
    if (!starts || has_ended(&run))
        conclude(&errand, &run);
    return 0;
}

static int take_up_main(int argc, char **argv)
{
    int64_t id;
    if (!bw_take_run_id(argc, argv, &id))
        return BW_EXIT_OWN_ERROR;
    if (id == BW_LATEST_RUN || fcntl(BW_TURN_FD, F_SETFD, FD_CLOEXEC) < 0 ||
        fcntl(BW_AWAKE_FD, F_SETFD, FD_CLOEXEC) < 0)
        return bw_complain(BW_EXIT_OWN_ERROR, "only buildwardend starts this; see `submit`");

    struct bw_error error;
    struct bw_exit exit = {0};
    if (take_up(id, &exit, &error) < 0)
        return bw_complain(BW_EXIT_OWN_ERROR, "run %" PRId64 ": %s", id, error.text);
    return bw_exit_like(exit);
}

const struct bw_subcommand bw_take_up_subcommand = {
    .name = BW_TAKE_UP,
    .help = "buildwardend starts this for each queued run. See `buildwarden submit --help`.\n",
    .main = take_up_main,
};
