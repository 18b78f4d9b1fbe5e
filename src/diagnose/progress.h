/* How far a build tool says that it has come. */
#pragma once

#include <buildwarden/model/event.h>

/*
 * Updates `progress` if the line, without indentation, is a status line of ninja, CMake's make,
 * Bazel or cargo. Where cargo has no terminal it only names each crate, and those are counted.
 */
bool bw_progress_read(const char *line, struct bw_progress *progress);
