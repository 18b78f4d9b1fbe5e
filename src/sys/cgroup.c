#include "cgroup.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>

#include <buildwarden/sys/file.h>
#include <buildwarden/sys/text.h>

#include "fields.h"

#define UNLIMITED UINT64_MAX

static char *read_proc_self(const char *root, const char *name)
{
    bw_autofree char *path = bw_format("%s/proc/self/%s", root, name);
    char *text = NULL;
    bw_read_file(path, 16 * BW_MIB, &text, NULL);
    return text;
}

static bool lists_memory(char *comma_separated)
{
    for (const char *word; (word = strsep(&comma_separated, ","));)
        if (bw_same(word, "memory"))
            return true;
    return false;
}

/* On a hybrid system the memory controller is in v1, and the unified tree has none. */
static char *own_path(const char *root, enum bw_cgroup_version *version)
{
    bw_autofree char *text = read_proc_self(root, "cgroup");
    const char *path = NULL;
    for (char *rest = text, *line; *version != BW_CGROUP_V1 && (line = strsep(&rest, "\n"));) {
        strsep(&line, ":");
        char *controllers = strsep(&line, ":");
        if (line && (!*controllers || lists_memory(controllers))) {
            *version = *controllers ? BW_CGROUP_V1 : BW_CGROUP_V2;
            path = line;
        }
    }
    return bw_copy(path);
}

struct mount {
    const char *subtree; /* the cgroup that appears at the mount point */
    const char *point;
};

/* mountinfo writes a blank or a backslash in octal, and systemd's names are full of the second. */
static const char *unescape(char *path)
{
    for (char *at = path; at && (at = strchr(at, '\\')); at++) {
        if (strspn(at + 1, "01234567") >= 3) {
            *at = (char)strtol((char[]){at[1], at[2], at[3], '\0'}, NULL, 8);
            memmove(at + 1, at + 4, strlen(at + 4) + 1);
        }
    }
    return path;
}

static bool parse_mount(char *line, enum bw_cgroup_version version, struct mount *mount)
{
    char *tail = strstr(line, " - ");
    if (!tail)
        return false;
    *tail = '\0';
    tail += 3;
    for (int skipped = 0; skipped < 3; skipped++)
        strsep(&line, " ");
    mount->subtree = unescape(strsep(&line, " "));
    mount->point = unescape(strsep(&line, " "));

    const char *type = strsep(&tail, " ");
    strsep(&tail, " ");
    return mount->point &&
           (version == BW_CGROUP_V2 ? bw_same(type, "cgroup2")
                                    : bw_same(type, "cgroup") && lists_memory(tail));
}

/* `path` as seen from the mount point, or null where the mount shows another subtree. */
static char *path_in_mount(char *path, const struct mount *mount)
{
    if (!bw_path_is_within(path, mount->subtree))
        return NULL;
    return bw_same(mount->subtree, "/") ? path : path + strlen(mount->subtree);
}

static void add_with_ancestors(struct bw_cgroups *cgroups, const char *root, const char *point,
                               char *relative)
{
    if (bw_same(relative, "/"))
        *relative = '\0';
    for (char *slash = relative + strlen(relative); slash; slash = strrchr(relative, '/')) {
        *slash = '\0';
        BW_APPEND(cgroups->folders, cgroups->count)->folder =
            bw_format("%s%s%s", root, point, relative);
    }
}

struct bw_cgroups bw_cgroups_find(const char *root)
{
    struct bw_cgroups cgroups = {.hidden_limit_bytes = UNLIMITED};
    bw_autofree char *path = own_path(root, &cgroups.version);
    bw_autofree char *mounts = path ? read_proc_self(root, "mountinfo") : NULL;
    for (char *rest = mounts, *line; cgroups.count == 0 && (line = strsep(&rest, "\n"));) {
        struct mount mount;
        char *relative =
            parse_mount(line, cgroups.version, &mount) ? path_in_mount(path, &mount) : NULL;
        if (relative)
            add_with_ancestors(&cgroups, root, mount.point, relative);
    }
    if (cgroups.count == 0)
        cgroups.version = BW_CGROUP_NONE;

    if (cgroups.version == BW_CGROUP_V1) {
        char stat[4096];
        bw_gauges_read(&cgroups.folders[cgroups.count - 1], "memory.stat", stat, sizeof stat);
        cgroups.hidden_limit_bytes = field_value(stat, "hierarchical_memory_limit ") ?: UNLIMITED;
    }
    return cgroups;
}

void bw_cgroups_clear(struct bw_cgroups *cgroups)
{
    for (size_t i = 0; i < cgroups->count; i++)
        bw_gauges_clear(&cgroups->folders[i]);
    free(cgroups->folders);
    *cgroups = (struct bw_cgroups){0};
}

/* `otherwise` stands for "max", and for a file that this kernel does not have. */
static uint64_t read_number(struct bw_gauges *cgroup, const char *name, uint64_t otherwise)
{
    char text[32];
    bw_gauges_read(cgroup, name, text, sizeof text);
    return isdigit((unsigned char)text[0]) ? strtoull(text, NULL, 10) : otherwise;
}

struct level {
    uint64_t limit_bytes;
    uint64_t needed_bytes; /* in use, less the caches; known only under a limit */
    uint64_t swap_allowed_bytes;
};

/* v1 does not say which kernel memory is caches. Page tables and stacks take under 1% of usage. */
static uint64_t reclaimable_v1(struct bw_gauges *cgroup, uint64_t usage)
{
    char stat[4096];
    bw_gauges_read(cgroup, "memory.stat", stat, sizeof stat);
    return field_value(stat, "total_active_file ") + field_value(stat, "total_inactive_file ") +
           bw_less(read_number(cgroup, "memory.kmem.usage_in_bytes", 0), usage / 100);
}

static uint64_t reclaimable_v2(struct bw_gauges *cgroup)
{
    char stat[4096];
    bw_gauges_read(cgroup, "memory.stat", stat, sizeof stat);
    return field_value(stat, "active_file ") + field_value(stat, "inactive_file ") +
           field_value(stat, "slab_reclaimable ");
}

static struct level read_v1(struct bw_gauges *cgroup, uint64_t hidden_limit_bytes,
                            uint64_t ram_bytes)
{
    uint64_t limit = read_number(cgroup, "memory.limit_in_bytes", UNLIMITED);
    struct level level = {BW_MIN(limit, hidden_limit_bytes), 0, UNLIMITED};
    if (level.limit_bytes >= ram_bytes)
        return level;

    uint64_t usage = read_number(cgroup, "memory.usage_in_bytes", 0);
    level.needed_bytes = bw_less(usage, reclaimable_v1(cgroup, usage));
    /* memsw counts RAM and swap together. */
    uint64_t swap_limit =
        bw_less(read_number(cgroup, "memory.memsw.limit_in_bytes", UNLIMITED), level.limit_bytes);
    if (swap_limit == 0 || read_number(cgroup, "memory.swappiness", 1) == 0)
        level.swap_allowed_bytes = 0;
    else if (swap_limit < UINT64_C(1) << 62)
        level.swap_allowed_bytes = bw_less(
            swap_limit, bw_less(read_number(cgroup, "memory.memsw.usage_in_bytes", 0), usage));
    return level;
}

static struct level read_v2(struct bw_gauges *cgroup, uint64_t ram_bytes)
{
    /* Past memory.high the kernel throttles so hard that it might as well be the limit. */
    uint64_t max = read_number(cgroup, "memory.max", UNLIMITED);
    uint64_t high = read_number(cgroup, "memory.high", UNLIMITED);
    struct level level = {BW_MIN(max, high), 0, read_number(cgroup, "memory.swap.max", UNLIMITED)};
    if (level.swap_allowed_bytes != UNLIMITED)
        level.swap_allowed_bytes =
            bw_less(level.swap_allowed_bytes, read_number(cgroup, "memory.swap.current", 0));
    if (level.limit_bytes < ram_bytes)
        level.needed_bytes =
            bw_less(read_number(cgroup, "memory.current", 0), reclaimable_v2(cgroup));
    return level;
}

void bw_cgroups_constrain(struct bw_cgroups *cgroups, struct bw_memory *memory)
{
    for (size_t i = 0; i < cgroups->count; i++) {
        struct bw_gauges *cgroup = &cgroups->folders[i];
        uint64_t hidden = i + 1 == cgroups->count ? cgroups->hidden_limit_bytes : UNLIMITED;
        struct level level = cgroups->version == BW_CGROUP_V1
                                 ? read_v1(cgroup, hidden, memory->ram_bytes)
                                 : read_v2(cgroup, memory->ram_bytes);
        uint64_t room = bw_less(level.limit_bytes, level.needed_bytes);
        memory->headroom_bytes = BW_MIN(memory->headroom_bytes, room);
        memory->swap_allowed_bytes = BW_MIN(memory->swap_allowed_bytes, level.swap_allowed_bytes);

        struct stat status;
        if (level.limit_bytes < memory->limit_bytes && stat(cgroup->folder, &status) == 0) {
            memory->limit_bytes = level.limit_bytes;
            memory->limit_id = status.st_ino;
        }
    }
}

int bw_cgroups_read_own(struct bw_cgroups *cgroups, const char *v1_name, const char *v2_name,
                        char *text, size_t capacity)
{
    const char *name = cgroups->version == BW_CGROUP_V1 ? v1_name : v2_name;
    if (cgroups->version == BW_CGROUP_NONE || !name)
        return -ENOENT;
    return bw_gauges_read(&cgroups->folders[0], name, text, capacity);
}
