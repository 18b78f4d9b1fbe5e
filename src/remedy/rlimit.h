/* Soft resource limits, which any process may raise as far as the hard ones. */
#pragma once

#include <buildwarden/model/changes.h>

bool bw_limit_can_rise(enum bw_limit limit);
void bw_limit_raise(enum bw_limit limit);

/* The shell's words for the same, such as "ulimit -n 65536". The caller frees them. */
char *bw_limit_command(enum bw_limit limit);
