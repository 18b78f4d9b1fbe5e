#include "input.h"

#include <poll.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

struct bw_input_mark bw_input_mark(void)
{
    struct bw_input_mark mark = {.offset = lseek(STDIN_FILENO, 0, SEEK_CUR)};
    struct stat status;
    mark.is_pipe = fstat(STDIN_FILENO, &status) == 0 &&
                   (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode)) &&
                   ioctl(STDIN_FILENO, FIONREAD, &mark.waiting_bytes) == 0;
    if (mark.is_pipe)
        mark.read_at = status.st_atim;
    return mark;
}

bool bw_input_rewind(const struct bw_input_mark *mark)
{
    if (mark->offset >= 0)
        return lseek(STDIN_FILENO, mark->offset, SEEK_SET) >= 0;
    if (!mark->is_pipe)
        return true;

    struct bw_input_mark now = bw_input_mark();
    bool has_writer = poll(&(struct pollfd){STDIN_FILENO, POLLRDHUP, 0}, 1, 0) == 0;
    if (has_writer && now.waiting_bytes > 0) /* as after `yes |` */
        return true;
    /* Where the kernel keeps a pipe's times, they also tell of what came and went meanwhile. */
    return now.waiting_bytes >= mark->waiting_bytes && now.read_at.tv_sec == mark->read_at.tv_sec &&
           now.read_at.tv_nsec == mark->read_at.tv_nsec;
}
