#include "database.h"
#include "log_parts.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <buildwarden/sys/units.h>

static void mark_gap(uint64_t bytes, FILE *out)
{
    fprintf(out, "\n[buildwarden: %s of output were not kept]\n", bw_size_label(bytes).text);
}

static int copy_part(const char *path, uint64_t start, uint64_t *offset, FILE *out)
{
    bw_autoclose int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return errno == ENOENT ? 0 : -errno; /* just dropped: the next part marks the gap */
    if (start > *offset) {
        mark_gap(start - *offset, out);
        *offset = start;
    }
    char buffer[64 * BW_KIB];
    ssize_t got = 0;
    while (!ferror(out) && (got = pread(fd, buffer, sizeof buffer, (off_t)(*offset - start))) > 0) {
        fwrite(buffer, 1, (size_t)got, out);
        *offset += (uint64_t)got;
    }
    return got < 0 ? -errno : 0;
}

int bw_history_copy_log(struct bw_history *history, int64_t id, unsigned attempt, uint64_t *offset,
                        FILE *out, struct bw_error *error)
{
    bw_autofree char *folder = bw_log_folder(history->folder, id);
    struct bw_log_parts parts = bw_log_parts_list(folder, attempt);
    int result = 0;
    for (size_t i = 0; i < parts.count && result == 0; i++) {
        bw_autofree char *path = bw_log_part_path(folder, attempt, parts.items[i].start);
        if (parts.items[i].end > *offset)
            result = copy_part(path, parts.items[i].start, offset, out);
        if (result < 0)
            bw_fail(error, result, "cannot read %s: %s", path, strerror(-result));
    }
    free(parts.items);
    return result;
}
