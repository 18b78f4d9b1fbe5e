#include "witness.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

pid_t bw_witness_start(void)
{
    sigset_t all, previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    pid_t parent = getpid();
    /* With our own table of descriptors, it keeps nothing open that we close. */
    pid_t pid = (pid_t)syscall(SYS_clone, CLONE_FILES | SIGCHLD, 0, 0, 0, 0);
    if (pid == 0) {
        prctl(PR_SET_NAME, "bw-witness");
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        while (getppid() == parent)
            pause();
        _exit(0);
    }
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    return pid < 0 ? 0 : pid;
}

void bw_witness_end(pid_t witness)
{
    if (witness > 0 && kill(witness, SIGKILL) == 0)
        TEMP_FAILURE_RETRY(waitpid(witness, NULL, 0));
}
