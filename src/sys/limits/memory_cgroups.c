#include "memory_cgroups.h"

#include <sys/stat.h>

#include "../fields.h"

#define UNLIMITED UINT64_MAX

struct bw_memory_cgroups bw_memory_cgroups_find(const char *root, pid_t pid)
{
    struct bw_memory_cgroups around = {bw_cgroups_find(root, pid, "memory"), UNLIMITED, false};
    struct bw_cgroups *cgroups = &around.cgroups;
    if (cgroups->version == BW_CGROUP_V1) {
        char stat[4096];
        bw_gauges_read(&cgroups->folders[cgroups->count - 1], "memory.stat", stat, sizeof stat);
        around.hidden_limit_bytes = field_value(stat, "hierarchical_memory_limit ") ?: UNLIMITED;
    }
    for (size_t i = 0; cgroups->version == BW_CGROUP_V2 && i < cgroups->count; i++)
        if (bw_cgroup_number(&cgroups->folders[i], "memory.oom.group", 0) == 1)
            around.kills_whole_group = true;
    return around;
}

struct level {
    uint64_t limit_bytes;
    uint64_t needed_bytes; /* in use, less the caches; known only under a limit */
    uint64_t tmpfs_bytes;  /* of that */
    uint64_t swap_allowed_bytes;
    bool is_swappiness_zero;
};

/*
 * The file lists hold all that the kernel gives back before it kills: dirty pages, which it writes
 * first, and mapped ones. A tmpfs, shared memory and locked pages are on other lists.
 *
 * v1 does not say which kernel memory is caches. Page tables and stacks take under 1% of usage.
 */
static uint64_t reclaimable_v1(struct bw_gauges *cgroup, const char *stat, uint64_t usage)
{
    return field_value(stat, "total_active_file ") + field_value(stat, "total_inactive_file ") +
           bw_less(bw_cgroup_number(cgroup, "memory.kmem.usage_in_bytes", 0), usage / 100);
}

static uint64_t reclaimable_v2(const char *stat)
{
    return field_value(stat, "active_file ") + field_value(stat, "inactive_file ") +
           field_value(stat, "slab_reclaimable ");
}

static struct level read_v1(struct bw_gauges *cgroup, uint64_t hidden_limit_bytes,
                            uint64_t ram_bytes)
{
    uint64_t limit = bw_cgroup_number(cgroup, "memory.limit_in_bytes", UNLIMITED);
    struct level level = {BW_MIN(limit, hidden_limit_bytes), .swap_allowed_bytes = UNLIMITED};
    if (level.limit_bytes >= ram_bytes)
        return level;

    uint64_t usage = bw_cgroup_number(cgroup, "memory.usage_in_bytes", 0);
    char stat[4096];
    bw_gauges_read(cgroup, "memory.stat", stat, sizeof stat);
    level.needed_bytes = bw_less(usage, reclaimable_v1(cgroup, stat, usage));
    level.tmpfs_bytes = field_value(stat, "total_shmem ");
    /* memsw counts RAM and swap together. */
    uint64_t swap_limit = bw_less(
        bw_cgroup_number(cgroup, "memory.memsw.limit_in_bytes", UNLIMITED), level.limit_bytes);
    level.is_swappiness_zero = bw_cgroup_number(cgroup, "memory.swappiness", 1) == 0;
    if (swap_limit == 0 || level.is_swappiness_zero)
        level.swap_allowed_bytes = 0;
    else if (swap_limit < UINT64_C(1) << 62)
        level.swap_allowed_bytes = bw_less(
            swap_limit, bw_less(bw_cgroup_number(cgroup, "memory.memsw.usage_in_bytes", 0), usage));
    return level;
}

static struct level read_v2(struct bw_gauges *cgroup, uint64_t ram_bytes)
{
    /* Past memory.high the kernel throttles so hard that it might as well be the limit. */
    uint64_t max = bw_cgroup_number(cgroup, "memory.max", UNLIMITED);
    uint64_t high = bw_cgroup_number(cgroup, "memory.high", UNLIMITED);
    struct level level = {BW_MIN(max, high), .swap_allowed_bytes = bw_cgroup_number(
                                                 cgroup, "memory.swap.max", UNLIMITED)};
    if (level.swap_allowed_bytes != UNLIMITED)
        level.swap_allowed_bytes =
            bw_less(level.swap_allowed_bytes, bw_cgroup_number(cgroup, "memory.swap.current", 0));
    if (level.limit_bytes >= ram_bytes)
        return level;

    char stat[4096];
    bw_gauges_read(cgroup, "memory.stat", stat, sizeof stat);
    level.needed_bytes =
        bw_less(bw_cgroup_number(cgroup, "memory.current", 0), reclaimable_v2(stat));
    level.tmpfs_bytes = field_value(stat, "shmem ");
    return level;
}

void bw_memory_cgroups_constrain(struct bw_memory_cgroups *around, struct bw_memory *memory)
{
    struct bw_cgroups *cgroups = &around->cgroups;
    memory->kills_whole_group = around->kills_whole_group;
    for (size_t i = 0; i < cgroups->count; i++) {
        struct bw_gauges *cgroup = &cgroups->folders[i];
        uint64_t hidden = i + 1 == cgroups->count ? around->hidden_limit_bytes : UNLIMITED;
        struct level level = cgroups->version == BW_CGROUP_V1
                                 ? read_v1(cgroup, hidden, memory->ram_bytes)
                                 : read_v2(cgroup, memory->ram_bytes);
        uint64_t room = bw_less(level.limit_bytes, level.needed_bytes);
        memory->headroom_bytes = BW_MIN(memory->headroom_bytes, room);
        memory->swap_allowed_bytes = BW_MIN(memory->swap_allowed_bytes, level.swap_allowed_bytes);
        memory->is_swappiness_zero |= level.is_swappiness_zero;

        struct stat status;
        if (level.limit_bytes < memory->limit_bytes && stat(cgroup->folder, &status) == 0) {
            memory->limit_bytes = level.limit_bytes;
            memory->limit_id = status.st_ino;
            memory->tmpfs_bytes = level.tmpfs_bytes;
        }
    }
}
