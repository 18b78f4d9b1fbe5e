#include <buildwarden/sys/detach.h>

#include <dirent.h>
#include <limits.h>
#include <unistd.h>

#include <buildwarden/sys/units.h>

static bool is_among(int fd, const int *fds, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (fds[i] == fd)
            return true;
    return false;
}

void bw_detach(const int *kept, size_t count)
{
    setsid();

    DIR *open_files = opendir("/proc/self/fd");
    if (!open_files)
        return;
    for (const struct dirent *entry; (entry = readdir(open_files));) {
        uint64_t fd;
        if (bw_parse_count(entry->d_name, INT_MAX, &fd) == 0 && (int)fd != dirfd(open_files) &&
            !is_among((int)fd, kept, count))
            close((int)fd);
    }
    closedir(open_files);
}
