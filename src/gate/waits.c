/*
 * gcc exits 1 for a killed cc1plus just as for a typo. Only the status that the driver collects
 * tells them apart, so the gate stands in front of the wait calls and looks.
 */
#include "gate.h"

#include <dlfcn.h>
#include <errno.h>
#include <sys/resource.h>
#include <sys/wait.h>

static pid_t keeper_pid;
static pid_t (*next_waitpid)(pid_t, int *, int);
static pid_t (*next_wait4)(pid_t, int *, int, struct rusage *);

/* Done ahead of time, because shells wait inside signal handlers, where dlsym is not safe. */
void bw_waits_resolve(void)
{
    if (!next_wait4) {
        next_waitpid = dlsym(RTLD_NEXT, "waitpid");
        next_wait4 = dlsym(RTLD_NEXT, "wait4");
    }
}

void bw_waits_report_to(pid_t keeper)
{
    keeper_pid = keeper;
}

static pid_t inspect(pid_t child, int status, int *status_out)
{
    if (child <= 0)
        return child;
    if (keeper_pid > 0 && WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL) {
        int saved_errno = errno;
        kill(keeper_pid, BW_KILL_NOTICE);
        errno = saved_errno;
    }
    if (status_out)
        *status_out = status;
    return child;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's names are reserved */

BW_EXPORT pid_t waitpid(pid_t pid, int *status_out, int options)
{
    bw_waits_resolve(); /* another library's constructor may have run before ours */
    int status = 0;
    pid_t child = next_waitpid(pid, &status, options);
    return inspect(child, status, status_out);
}

BW_EXPORT pid_t wait4(pid_t pid, int *status_out, int options, struct rusage *usage)
{
    bw_waits_resolve();
    int status = 0;
    pid_t child = next_wait4(pid, &status, options, usage);
    return inspect(child, status, status_out);
}

BW_EXPORT pid_t wait(int *status_out)
{
    return waitpid(-1, status_out, 0);
}

BW_EXPORT pid_t wait3(int *status_out, int options, struct rusage *usage)
{
    return wait4(-1, status_out, options, usage);
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
