#include "squeeze.h"

#include "../tree.h"

#define PATIENCE_MS 20000

bool bw_squeeze_note(struct bw_squeeze *squeeze, uint64_t ceiling_bytes)
{
    bool is_unexplained = ceiling_bytes > squeeze->best_bytes + BW_SMALL_BYTES ||
                          ceiling_bytes + BW_NOTABLE_BYTES < squeeze->trusted_bytes;
    if (is_unexplained || ceiling_bytes > squeeze->trusted_bytes)
        squeeze->trusted_bytes = ceiling_bytes;

    /* One sample may count an ending job's memory twice, so a new best must hold for two. */
    uint64_t held_bytes = BW_MIN(squeeze->ceiling_bytes ?: UINT64_MAX, ceiling_bytes);
    squeeze->best_bytes = BW_MAX(squeeze->best_bytes, held_bytes);
    squeeze->ceiling_bytes = ceiling_bytes;
    return is_unexplained;
}

bool bw_squeeze_is_on(const struct bw_squeeze *squeeze)
{
    return bw_less(squeeze->best_bytes, squeeze->ceiling_bytes) >
           BW_MAX(squeeze->best_bytes / 8, 2 * BW_NOTABLE_BYTES);
}

void bw_squeeze_note_wait(struct bw_squeeze *squeeze, bool is_waiting, uint64_t elapsed_ms)
{
    if (is_waiting)
        squeeze->waited_ms += elapsed_ms;
    else if (!bw_squeeze_is_on(squeeze))
        squeeze->waited_ms = 0;
}

bool bw_squeeze_has_patience(const struct bw_squeeze *squeeze)
{
    return squeeze->waited_ms < PATIENCE_MS;
}
