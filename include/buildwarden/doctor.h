/* Checks of the machine and the build folder, each with the command that mends it. */
#pragma once

#include <buildwarden/model/command.h>

/* One line for each check that dooms or will silently undo this command. Takes a few ms at most. */
struct bw_strings bw_doctor_warnings(const char *root, const struct bw_command *command);
