#include "pty.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>

int bw_pty_open(int terminal, int ends[2], struct termios *modes)
{
    const int flags = O_RDWR | O_NOCTTY | O_CLOEXEC;
    char name[64];
    bw_autoclose int master = posix_openpt(flags);
    if (master < 0 || unlockpt(master) < 0 || ptsname_r(master, name, sizeof name) != 0)
        return -errno;
    bw_autoclose int slave = open(name, flags);
    if (slave < 0 || tcgetattr(terminal, modes) < 0)
        return -errno;

    /* The user's terminal adds the carriage returns. */
    modes->c_oflag &= ~(tcflag_t)OPOST;
    if (tcsetattr(slave, TCSANOW, modes) < 0)
        return -errno;
    bw_pty_copy_size(master, terminal);

    ends[0] = master;
    ends[1] = slave;
    master = slave = -1;
    return 0;
}

bool bw_pty_copy_size(int master, int terminal)
{
    struct winsize theirs, ours;
    return ioctl(terminal, TIOCGWINSZ, &theirs) == 0 && ioctl(master, TIOCGWINSZ, &ours) == 0 &&
           memcmp(&theirs, &ours, sizeof ours) != 0 && ioctl(master, TIOCSWINSZ, &theirs) == 0;
}

static bool same_modes(const struct termios *a, const struct termios *b)
{
    return a->c_iflag == b->c_iflag && a->c_oflag == b->c_oflag && a->c_lflag == b->c_lflag &&
           memcmp(a->c_cc, b->c_cc, sizeof a->c_cc) == 0;
}

void bw_pty_share_modes(int master, int terminal, struct termios *modes)
{
    struct termios now, theirs;
    if (tcgetattr(master, &now) < 0 || same_modes(&now, modes) || tcgetattr(terminal, &theirs) < 0)
        return;
    *modes = now;
    now.c_oflag |= theirs.c_oflag & OPOST;
    now.c_cflag = theirs.c_cflag; /* a serial console's speed and parity */
    tcsetattr(terminal, TCSANOW, &now);
}
