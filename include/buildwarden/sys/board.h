/* The board that this is. `root` is "" on a live system and a fixture tree in tests. */
#pragma once

#include <buildwarden/sys/base.h>

/* A field that the machine does not show is empty or 0. */
struct bw_board {
    bool is_jetson;
    char model[96];
    char cuda_arch[8];    /* "8.7" */
    char l4t_release[16]; /* "R35.3.1" */
    unsigned jetpack;     /* the major release */
};

void bw_board_read(const char *root, struct bw_board *board);

/* The hottest zone that matters to a build; -ENOENT where the board gives none. */
int bw_board_temperature(const char *root, int *millidegrees);
