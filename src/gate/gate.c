#include "gate.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include <buildwarden/model/program.h>

/* gcc's ASan run time otherwise refuses to start behind a preloaded library. */
BW_EXPORT const char *__asan_default_options(void);
const char *__asan_default_options(void)
{
    return "verify_asan_link_order=0";
}

/* ccache and its like answer to a compiler's name, and their cache hits should not wait. */
static bool is_compiler(const char *invoked_as, const char *names)
{
    if (!bw_program_is_among(invoked_as, names))
        return false;
    char program[PATH_MAX] = "";
    return readlink("/proc/self/exe", program, sizeof program - 1) > 0 &&
           bw_program_is_among(program, names);
}

/* Otherwise a descriptor of ours would take the place of the one that is closed. */
static bool has_standard_streams(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            return false;
    return true;
}

static void enter(const char *invoked_as)
{
    const char *keeper = getenv(BW_GATE_JOB_VARIABLE);
    if (keeper) {
        /* Admission is inherited, or nvcc would wait for its own gcc. */
        bw_waits_report_to((pid_t)strtol(keeper, NULL, 10));
        return;
    }
    const char *socket_path = getenv(BW_GATE_SOCKET_VARIABLE);
    const char *names = getenv(BW_GATE_PROGRAMS_VARIABLE);
    if (!socket_path || !names || !is_compiler(invoked_as, names) || !has_standard_streams())
        return;

    bw_autoclose int link = bw_link_open(socket_path);
    bw_keep_job(link);
}

__attribute__((constructor)) static void before_main(void)
{
    int saved_errno = errno;
    bw_waits_resolve();
    enter(program_invocation_name);
    errno = saved_errno;
}
