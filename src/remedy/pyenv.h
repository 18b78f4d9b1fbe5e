/* pyenv's shims are shell scripts, which fail under a tool that scrubs their environment. */
#pragma once

#include <buildwarden/model/command.h>

/*
 * The folder of the interpreter that the shims would pick, for the caller to free. Null unless the
 * first Python on the command's PATH is a shim.
 */
char *bw_pyenv_real_folder(const struct bw_command *command);
