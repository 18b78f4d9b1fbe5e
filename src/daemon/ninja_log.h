/* .ninja_log: ninja builds again whatever has no entry there, however new the file looks. */
#pragma once

#include <buildwarden/sys/base.h>

/* Embed one, and find the owner with BW_OWNER. */
struct bw_doubt {
    bool (*covers)(const struct bw_doubt *doubt, const char *output);
};

/*
 * Drops, in place, every entry for a doubted output, and the torn or zero-filled lines that a power
 * cut leaves. Returns the new size.
 */
size_t bw_ninja_log_sift(char *log, size_t size, const struct bw_doubt *doubt);
