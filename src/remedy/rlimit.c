#include "rlimit.h"

#include <sys/resource.h>

static const struct {
    unsigned resource;
    char ulimit_letter;
    rlim_t enough;
    rlim_t ulimit_unit;
} limits[] = {
    /* Some programs close every possible descriptor, one by one, before each exec. */
    [BW_LIMIT_OPEN_FILES] = {RLIMIT_NOFILE, 'n', 65536, 1},
    /* Every thread reserves this much, and an unlimited stack would give threads less. */
    [BW_LIMIT_STACK] = {RLIMIT_STACK, 's', 256 * BW_MIB, BW_KIB},
    [BW_LIMIT_PROCESSES] = {RLIMIT_NPROC, 'u', RLIM_INFINITY, 1},
    [BW_LIMIT_ADDRESS_SPACE] = {RLIMIT_AS, 'v', RLIM_INFINITY, BW_KIB},
};

static struct rlimit present(enum bw_limit limit)
{
    struct rlimit now = {0};
    getrlimit(limits[limit].resource, &now);
    return now;
}

static struct rlimit raised(enum bw_limit limit)
{
    struct rlimit now = present(limit);
    now.rlim_cur = BW_MAX(now.rlim_cur, BW_MIN(now.rlim_max, limits[limit].enough));
    return now;
}

bool bw_limit_can_rise(enum bw_limit limit)
{
    return raised(limit).rlim_cur > present(limit).rlim_cur;
}

void bw_limit_raise(enum bw_limit limit)
{
    struct rlimit wanted = raised(limit);
    setrlimit(limits[limit].resource, &wanted);
}

char *bw_limit_command(enum bw_limit limit)
{
    rlim_t value = raised(limit).rlim_cur;
    if (value == RLIM_INFINITY)
        return bw_format("ulimit -%c unlimited", limits[limit].ulimit_letter);
    return bw_format("ulimit -%c %ju", limits[limit].ulimit_letter,
                     (uintmax_t)(value / limits[limit].ulimit_unit));
}
