/*
 * A signal does not say whether it went to one process or to its group. The witness is a deaf and
 * idle member of our group, in which a signal to the group stays pending.
 */
#pragma once

#include <sys/types.h>

/* Returns its pid, or 0. It dies with the calling thread. */
pid_t bw_witness_start(void);

/* Tolerates 0. */
void bw_witness_end(pid_t witness);
