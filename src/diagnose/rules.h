/* All the rules, in order of rank, with the index that spares most lines from trying any. */
#pragma once

#include <buildwarden/diagnose.h>

#include "keywords.h"
#include "rule.h"

#define BW_MOST_RULES BW_MOST_TAGS

/* Tags are indexes into `items`. */
struct bw_rules {
    struct bw_rule *items;
    size_t count;
    struct bw_strings files;

    struct bw_keywords *keywords; /* of each rule's `match` and `seen` */
    struct bw_tags unindexed;     /* rules with no keyword, which every line must try */
    bool has_unindexed;
    struct bw_tags quiet;    /* ignore and step: they matter only when something else is at stake */
    struct bw_tags watching; /* rules with a `seen` */
    struct bw_tags prefixes;
};

/* As bw_rules_load, for a program that does not lie where buildwarden does. */
int bw_rules_load_from(const char *data_folder, const struct bw_strings *extra_files,
                       struct bw_rules **rules, struct bw_error *error);
