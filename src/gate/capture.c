#include "gate.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/memfd.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <termios.h>
#include <unistd.h>

#include <buildwarden/sys/file.h>

static const int real_fd[] = {STDERR_FILENO, STDOUT_FILENO};

static void copy(int from, int to)
{
    char buffer[4096];
    ssize_t got;
    while ((got = TEMP_FAILURE_RETRY(read(from, buffer, sizeof buffer))) > 0 &&
           bw_write_all(to, buffer, (size_t)got) == 0)
        continue;
}

static bool open_pty(struct bw_captured_stream *stream, int terminal)
{
    char name[64];
    stream->pty_master = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC | O_NONBLOCK);
    if (stream->pty_master < 0 || unlockpt(stream->pty_master) < 0 ||
        ptsname_r(stream->pty_master, name, sizeof name) != 0)
        return false;
    stream->pty_slave = open(name, O_RDWR | O_NOCTTY | O_CLOEXEC);

    struct winsize size;
    if (ioctl(terminal, TIOCGWINSZ, &size) == 0)
        ioctl(stream->pty_master, TIOCSWINSZ, &size);

    /* The real terminal will add the carriage returns. */
    struct termios mode;
    if (tcgetattr(stream->pty_slave, &mode) < 0)
        return false;
    mode.c_oflag &= ~(tcflag_t)OPOST;
    return tcsetattr(stream->pty_slave, TCSANOW, &mode) == 0;
}

static bool open_stream(struct bw_captured_stream *stream, int real)
{
    int store = (int)syscall(SYS_memfd_create, "buildwarden", MFD_CLOEXEC);
    *stream = (struct bw_captured_stream){store, -1, -1};
    /* Unlike write(2) on a file, writes to a memfd do not take turns at a shared offset. */
    return store >= 0 && fcntl(store, F_SETFL, O_APPEND) == 0 &&
           (!isatty(real) || open_pty(stream, real));
}

static bool streams_are_one_file(void)
{
    struct stat out, err;
    return fstat(STDOUT_FILENO, &out) == 0 && fstat(STDERR_FILENO, &err) == 0 &&
           out.st_dev == err.st_dev && out.st_ino == err.st_ino;
}

bool bw_capture_open(struct bw_capture *capture)
{
    size_t wanted = streams_are_one_file() ? 1 : 2;
    for (capture->count = 0; capture->count < wanted;) {
        size_t index = capture->count++;
        if (!open_stream(&capture->streams[index], real_fd[index])) {
            bw_capture_close(capture);
            return false;
        }
    }
    return true;
}

void bw_capture_redirect(struct bw_capture *capture)
{
    for (size_t i = 0; capture->count > 0 && i < BW_COUNT(real_fd); i++) {
        const struct bw_captured_stream *stream = &capture->streams[i % capture->count];
        dup2(stream->pty_slave >= 0 ? stream->pty_slave : stream->store, real_fd[i]);
    }
    bw_capture_close(capture);
}

void bw_capture_collect(struct bw_capture *capture)
{
    for (size_t i = 0; i < capture->count; i++)
        if (capture->streams[i].pty_master >= 0)
            copy(capture->streams[i].pty_master, capture->streams[i].store);
}

void bw_capture_release(struct bw_capture *capture)
{
    bw_capture_collect(capture);
    for (size_t i = 0; i < BW_MIN(capture->count, BW_COUNT(real_fd)); i++)
        if (lseek(capture->streams[i].store, 0, SEEK_SET) == 0)
            copy(capture->streams[i].store, real_fd[i]);
    bw_capture_close(capture);
}

void bw_capture_close(struct bw_capture *capture)
{
    for (size_t i = 0; i < capture->count; i++) {
        bw_close(&capture->streams[i].store);
        bw_close(&capture->streams[i].pty_master);
        bw_close(&capture->streams[i].pty_slave);
    }
    capture->count = 0;
}
