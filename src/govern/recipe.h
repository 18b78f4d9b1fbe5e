/* What a compiler's command line says of the job. */
#pragma once

#include <sys/types.h>

#include <buildwarden/sys/strings.h>

#include "compilers.h"

struct bw_recipe {
    bool is_job;     /* not a query, nor preprocessing alone, as ccache and distcc ask for */
    bool rerunnable; /* a second try would make the same files. False when in doubt */
    char *name;      /* the source, or a link's output */
    struct bw_strings outputs; /* absolute, the main one first; never one that is an input too */
    uint64_t key, fingerprint; /* as in struct bw_lesson */
};

struct bw_recipe bw_recipe_parse(enum bw_family family, const struct bw_strings *argv,
                                 const char *cwd);
struct bw_recipe bw_recipe_of(const struct bw_compilers *compilers, pid_t pid);
void bw_recipe_clear(struct bw_recipe *recipe);
