/* Just enough of the shell's grammar to find `make -j8` in `./configure && make -j8`. */
#pragma once

#include <buildwarden/sys/strings.h>

struct bw_shell_span {
    size_t start, end;
};

struct bw_shell_spans {
    struct bw_shell_span *items;
    size_t count;
};

/*
 * The commands that consist of literal words alone, with nothing to quote or expand. The search
 * ends at the first construct that it does not know. The caller frees `items`.
 */
struct bw_shell_spans bw_shell_plain_commands(const char *text);

struct bw_strings bw_shell_split(const char *text, struct bw_shell_span span);
