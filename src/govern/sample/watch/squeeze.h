/* The memory that comes and goes with no job to show for it, as the ceiling tells of it. */
#pragma once

#include <buildwarden/sys/base.h>

/* Zeroed, it has seen nothing. */
struct bw_squeeze {
    uint64_t ceiling_bytes; /* the latest */
    uint64_t best_bytes;
    uint64_t trusted_bytes; /* the highest since every process was last read */
    uint64_t waited_ms;
};

/* True if the change may be the doing of a process that was left unread. */
bool bw_squeeze_note(struct bw_squeeze *squeeze, uint64_t ceiling_bytes);

/* Whether other programs have taken enough to be worth waiting for. */
bool bw_squeeze_is_on(const struct bw_squeeze *squeeze);

/* The leader waits only so long for that memory, and then makes do without. */
void bw_squeeze_note_wait(struct bw_squeeze *squeeze, bool is_waiting, uint64_t elapsed_ms);
bool bw_squeeze_has_patience(const struct bw_squeeze *squeeze);
