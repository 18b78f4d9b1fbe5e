/* The CMake build trees that a command works in, and their reset. */
#pragma once

#include "cmake_cache.h"

/* What is set aside gets this after its name. */
#define BW_ASIDE_SUFFIX ".buildwarden-old"

struct bw_cmake_tree {
    char *folder;
    struct bw_cache cache;
    bool is_generated; /* a configure has got as far as writing the build files */
};

struct bw_cmake_trees {
    struct bw_cmake_tree *items;
    size_t count;
};

/*
 * The tree that the command names or stands in; failing that, the one beneath its folder that was
 * used last. Only colcon has several.
 */
struct bw_cmake_trees bw_cmake_trees_find(const struct bw_command *command);
void bw_cmake_trees_clear(struct bw_cmake_trees *trees);

bool bw_cmake_trees_are_stale(const struct bw_cmake_trees *trees, const struct bw_changes *changes,
                              const struct bw_command *before);

/* Whether the command would make a new cache if it found none. */
bool bw_cmake_tree_can_restart(const struct bw_cmake_tree *tree, const struct bw_command *command);

/* Without variables among the changes, the whole cache is made anew from its settings. */
int bw_cmake_tree_reset(struct bw_cmake_tree *tree, const struct bw_changes *changes,
                        const struct bw_command *command, struct bw_error *error);
