/* Not uv_signal_t, which does not tell who sent a signal, and forgets what it replaced. */
#include "signals.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum treatment {
    HEAR,
    IGNORE,  /* a failed write is dealt with where it happens */
    DEFAULT, /* while SIGCHLD is ignored, a child cannot be waited for */
};

static const struct {
    int number;
    enum treatment treatment;
} treated[] = {
    {SIGHUP, HEAR},    {SIGINT, HEAR},    {SIGQUIT, HEAR},    {SIGTERM, HEAR},
    {SIGUSR1, HEAR},   {SIGUSR2, HEAR},   {SIGWINCH, HEAR},   {SIGCONT, HEAR},
    {SIGPIPE, IGNORE}, {SIGXFSZ, IGNORE}, {SIGCHLD, DEFAULT},
};

static struct sigaction inherited_actions[BW_COUNT(treated)];
static sigset_t inherited_mask;
static int handler_fd = -1;

static void handle(int number, siginfo_t *info, void *context)
{
    (void)context;
    int saved = errno;
    bool from_keyboard = info->si_code == SI_KERNEL && (number == SIGINT || number == SIGQUIT);
    struct bw_signal signal = {number, from_keyboard, info->si_code == SI_USER ? info->si_pid : 0};
    /* This fails only behind thousands of unread signals, where one more changes nothing. */
    (void)!write(handler_fd, &signal, sizeof signal);
    errno = saved;
}

static struct sigaction action_for(enum treatment treatment, const struct sigaction *inherited)
{
    if (treatment == DEFAULT)
        return (struct sigaction){.sa_handler = SIG_DFL};
    if (treatment == IGNORE || inherited->sa_handler == SIG_IGN)
        return (struct sigaction){.sa_handler = SIG_IGN};
    return (struct sigaction){.sa_sigaction = handle, .sa_flags = SA_SIGINFO | SA_RESTART};
}

void bw_signals_deliver(struct bw_signals *signals)
{
    struct bw_signal signal;
    while (read(signals->pipe[0], &signal, sizeof signal) == sizeof signal)
        signals->received(signals, signal);
}

static void on_readable(uv_poll_t *poll, int status, int events)
{
    (void)status, (void)events;
    bw_signals_deliver(BW_OWNER(poll, struct bw_signals, poll));
}

int bw_signals_open(struct bw_signals *signals, uv_loop_t *loop)
{
    if (pipe2(signals->pipe, O_CLOEXEC | O_NONBLOCK) < 0)
        return -errno;
    handler_fd = signals->pipe[1];
    uv_poll_init(loop, &signals->poll, signals->pipe[0]);
    uv_poll_start(&signals->poll, UV_READABLE, on_readable);

    pthread_sigmask(SIG_SETMASK, NULL, &inherited_mask);
    for (size_t i = 0; i < BW_COUNT(treated); i++) {
        sigaction(treated[i].number, NULL, &inherited_actions[i]);
        struct sigaction action = action_for(treated[i].treatment, &inherited_actions[i]);
        sigaction(treated[i].number, &action, NULL);
    }
    return 0;
}

void bw_signals_close(struct bw_signals *signals)
{
    /* Output is still to be written, so what was ignored for its sake stays ignored. */
    for (size_t i = 0; i < BW_COUNT(treated); i++)
        if (treated[i].treatment == HEAR)
            sigaction(treated[i].number, &inherited_actions[i], NULL);
    uv_close((uv_handle_t *)&signals->poll, NULL);
    bw_close(&signals->pipe[0]);
    bw_close(&signals->pipe[1]);
}

pid_t bw_fork_deaf(void)
{
    sigset_t all, previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    pid_t pid = fork();
    if (pid != 0)
        pthread_sigmask(SIG_SETMASK, &previous, NULL);
    return pid;
}

int bw_fork_listener(bool *is_child)
{
    int ends[2] = {-1, -1};
    pid_t pid = pipe2(ends, O_CLOEXEC) < 0 ? -1 : bw_fork_deaf();
    *is_child = pid == 0;
    if (pid != 0)
        bw_close(&ends[0]);
    if (pid <= 0)
        bw_close(&ends[1]);
    return pid < 0 ? -errno : ends[pid > 0];
}

void bw_signals_restore(void)
{
    for (size_t i = 0; i < BW_COUNT(treated); i++)
        sigaction(treated[i].number, &inherited_actions[i], NULL);
    pthread_sigmask(SIG_SETMASK, &inherited_mask, NULL);
}
