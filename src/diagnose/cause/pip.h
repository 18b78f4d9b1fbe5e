/* Makes advice to run pip true for the Python that the build has at hand. */
#pragma once

#include <buildwarden/model/cause.h>
#include <buildwarden/model/command.h>

void bw_fit_pip_advice(const struct bw_command *command, struct bw_cause *cause);
