#include "gate.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <buildwarden/sys/file.h>

/* Changes when the file is written or replaced. It is 0 for anything but a regular file. */
static uint64_t stamp_of(const char *path)
{
    struct stat status;
    if (lstat(path, &status) < 0 || !S_ISREG(status.st_mode))
        return 0;
    uint64_t changed_ns =
        (uint64_t)status.st_ctim.tv_sec * 1000000000 + (uint64_t)status.st_ctim.tv_nsec;
    return (changed_ns + status.st_ino + (uint64_t)status.st_size) | UINT64_C(1) << 63;
}

static char *make_temporary_folder(void)
{
    const char *parent = getenv("TMPDIR") ?: getenv("TMP") ?: getenv("TEMP"); /* as gcc looks */
    bw_autofree char *path =
        bw_format("%s/buildwarden-job.XXXXXX", parent && *parent ? parent : "/tmp");
    return mkdtemp(path) ? BW_TAKE(path) : NULL;
}

void bw_leavings_note(struct bw_leavings *leavings, const struct bw_gate_order *order)
{
    *leavings = (struct bw_leavings){
        .temporary_folder = make_temporary_folder(),
        .outputs = order->outputs,
    };
    size_t count = 0;
    for (const char *path = leavings->outputs; *path; path += strlen(path) + 1)
        *BW_APPEND(leavings->stamps, count) = stamp_of(path);
}

static void forget(struct bw_leavings *leavings)
{
    free(leavings->temporary_folder);
    free(leavings->stamps);
}

void bw_leavings_keep(struct bw_leavings *leavings)
{
    /* This fails, as it should, where the compiler has left a crash report for the user. */
    if (leavings->temporary_folder)
        rmdir(leavings->temporary_folder);
    forget(leavings);
}

void bw_leavings_discard(struct bw_leavings *leavings)
{
    if (leavings->temporary_folder)
        bw_remove_tree(leavings->temporary_folder);
    const uint64_t *stamp_before = leavings->stamps;
    for (const char *path = leavings->outputs; *path; path += strlen(path) + 1) {
        uint64_t stamp = stamp_of(path);
        if (stamp != *stamp_before++ && stamp != 0)
            unlink(path);
    }
    forget(leavings);
}
