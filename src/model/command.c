#include <buildwarden/model/command.h>

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int bw_command_here(char *const *argv, struct bw_command *command, struct bw_error *error)
{
    char *cwd = getcwd(NULL, 0);
    if (!cwd)
        return bw_fail(error, -errno, "cannot find the current folder: %s", strerror(errno));
    *command = (struct bw_command){bw_strings_from(argv), bw_strings_from(environ), cwd};
    return 0;
}

struct bw_command bw_command_copy(const struct bw_command *command)
{
    return (struct bw_command){
        .argv = bw_strings_from(command->argv.items),
        .env = bw_strings_from(command->env.items),
        .cwd = bw_copy(command->cwd),
    };
}

void bw_command_clear(struct bw_command *command)
{
    bw_strings_clear(&command->argv);
    bw_strings_clear(&command->env);
    free(command->cwd);
    command->cwd = NULL;
}

static bool finds_file(const char *root, const struct bw_command *command, const char *path)
{
    bw_autofree char *whole = bw_format("%s%s/%s", root, *path == '/' ? "" : command->cwd, path);
    return access(whole, F_OK) == 0;
}

bool bw_command_finds_program(const char *root, const struct bw_command *command, const char *name)
{
    if (strchr(name, '/'))
        return finds_file(root, command, name);

    const char *path = bw_env_get(&command->env, "PATH");
    bw_autofree char *folders = bw_copy(path ? path : "/usr/bin:/bin");
    for (char *rest = folders, *folder; (folder = strsep(&rest, ":"));) {
        bw_autofree char *program = bw_format("%s/%s", *folder ? folder : ".", name);
        if (finds_file(root, command, program))
            return true;
    }
    return false;
}
