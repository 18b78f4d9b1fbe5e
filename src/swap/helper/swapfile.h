/*
 * Every privileged operation that the helper has. None takes anything from the caller but a size.
 *
 * The folder is the only record. A helper holds a lock on its file for as long as it lives, so a
 * file that is not locked is a leftover, whether of kill -9 or of a power cut.
 */
#pragma once

#include "../config.h"

struct swapfile {
    char *path;
    int fd; /* holds the lock */
    uint64_t bytes;
};

#define NO_SWAPFILE ((struct swapfile){.fd = -1})

/* Makes a file of at most `bytes` and swaps on it. A failure leaves nothing. */
int swapfile_create(const struct bw_swap_config *config, uint64_t bytes, struct swapfile *file,
                    struct bw_error *error);

/* Takes over a leftover. False while its own helper lives. */
bool swapfile_adopt(const char *path, struct swapfile *file);

bool swapfile_is_active(const struct swapfile *file);

/* Stops swapping on it, then deletes it. -EAGAIN means that it is still in use: try again later. */
int swapfile_remove(const struct swapfile *file, struct bw_error *error);

void swapfile_close(struct swapfile *file);
