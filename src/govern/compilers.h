/* Which programs are jobs: the names in data/compilers.json. */
#pragma once

#include <buildwarden/sys/base.h>

enum bw_family {
    BW_FAMILY_DRIVER, /* takes gcc's arguments, near enough */
    BW_FAMILY_LINKER,
    BW_FAMILY_NEVER_RERUN, /* rustc tells cargo of its progress, and cargo cannot hear it twice */
    BW_FAMILY_NONE,
};

/* Lists for bw_program_is_among(). */
struct bw_compilers {
    char *names[BW_FAMILY_NONE];
    char *all;
};

/* On failure the lists are empty, and still need clearing. */
int bw_compilers_load(struct bw_compilers *compilers, struct bw_error *error);
enum bw_family bw_compilers_family(const struct bw_compilers *compilers, const char *program);
void bw_compilers_clear(struct bw_compilers *compilers);
