/* The memory cgroups around this process, v1 or v2. */
#pragma once

#include <buildwarden/sys/memory.h>

#include "gauges.h"

struct bw_cgroups {
    enum bw_cgroup_version version;
    struct bw_gauges *folders; /* our own first, then each ancestor that can be seen */
    size_t count;
    uint64_t hidden_limit_bytes; /* v1 tells of ancestors that a container cannot see */
};

struct bw_cgroups bw_cgroups_find(const char *root);
void bw_cgroups_clear(struct bw_cgroups *cgroups);

/* Lowers the limit, the headroom and the swap allowance in `memory` to what the cgroups permit. */
void bw_cgroups_constrain(struct bw_cgroups *cgroups, struct bw_memory *memory);

/* A file of our own cgroup, by its v1 and its v2 name; a null name is a file that it lacks. */
int bw_cgroups_read_own(struct bw_cgroups *cgroups, const char *v1_name, const char *v2_name,
                        char *text, size_t capacity);
