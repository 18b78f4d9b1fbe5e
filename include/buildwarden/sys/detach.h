/* For a forked helper that must outlive its parent, and hold nothing of its. */
#pragma once

#include <stddef.h>

/* Leaves the session, and so the signals to the user's job, and closes all but `kept`. */
void bw_detach(const int *kept, size_t count);
