#include "on_finish.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>

#include "cli.h"

void bw_run_on_finish(const char *shell_command, const struct bw_run *run)
{
    bw_autojson cJSON *json = bw_run_to_json(run);
    bw_autofree char *text = cJSON_Print(json);

    /* The supervisor left it ignored. So it must be for us, since the command need not read. */
    signal(SIGPIPE, SIG_DFL);
    FILE *input = popen(shell_command, "we");
    signal(SIGPIPE, SIG_IGN);
    if (!input) {
        bw_say("warning: cannot start the --on-finish command: %s", strerror(errno));
        return;
    }
    fprintf(input, "%s\n", text);
    int status = pclose(input);
    if (status > 0 && WIFSIGNALED(status))
        bw_say("warning: the --on-finish command died of signal %d", WTERMSIG(status));
    else if (status > 0)
        bw_say("warning: the --on-finish command failed with exit status %d", WEXITSTATUS(status));
}
