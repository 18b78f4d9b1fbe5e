/* A log shows that some flag is bad, but only the environment shows whose it is. */
#include "decide.h"

#include <string.h>

#include <buildwarden/sys/text.h>

#include "variables.h"

/* These reach one command line together. */
static const char *const flag_variables[] = {"CFLAGS", "CXXFLAGS", "CPPFLAGS", "LDFLAGS"};

/* Points against a variable. One that is only in a cache may be the user's own -D, and starts at 0.
 */
enum {
    IS_SET = 1,
    IS_MALFORMED = 2, /* flags that do not begin with a flag */
    IS_QUOTED = 4,    /* by the error */
};

static const char *cached_value(const struct bw_cmake_trees *trees, const char *name)
{
    const char *value = NULL;
    for (size_t i = 0; !value && i < trees->count; i++)
        value = bw_cache_memory_of(&trees->items[i].cache, name);
    return value;
}

static bool is_quoted_in(const char *text, const char *value)
{
    bw_autofree char *copy = bw_copy(value);
    char *rest = copy;
    for (char *word; text && (word = strtok_r(rest, " \t", &rest));)
        if (strlen(word) > strlen("-O2") && strstr(text, word))
            return true;
    return false;
}

static unsigned points_against(const struct bw_evidence *evidence, const char *name)
{
    const char *present = bw_variable_get(evidence->failed, name);
    const char *value = present ? present : cached_value(&evidence->survey->trees, name);
    if (!value)
        return 0;
    char first = value[strspn(value, " \t")];
    bool is_malformed = bw_ends_with(name, "FLAGS") && first && first != '-';
    return (present ? IS_SET : 0U) + (is_malformed ? IS_MALFORMED : 0U) +
           (is_quoted_in(evidence->cause->text, value) ? IS_QUOTED : 0U);
}

struct verdict {
    unsigned points;
    struct bw_changes cleared;
};

static void accuse(struct verdict *worst, const char *name, unsigned points)
{
    if (points > worst->points) {
        worst->points = points;
        bw_changes_clear(&worst->cleared);
    }
    if (points > 0 && points == worst->points)
        bw_changes_set_env(&worst->cleared, name, NULL);
}

void bw_blame_variables(const struct bw_evidence *evidence, struct bw_changes *cleared)
{
    const struct bw_changes *proposal = &evidence->cause->proposal;
    struct verdict worst = {0};
    bool is_about_flags = false;
    for (size_t i = 0; i < proposal->env_count; i++) {
        const char *name = proposal->env[i].name;
        if (proposal->env[i].value)
            continue;
        accuse(&worst, name, points_against(evidence, name));
        is_about_flags |= bw_name_index(flag_variables, BW_COUNT(flag_variables), name) >= 0;
    }
    for (size_t i = 0; is_about_flags && i < BW_COUNT(flag_variables); i++) {
        unsigned points = points_against(evidence, flag_variables[i]);
        if (points > IS_SET)
            accuse(&worst, flag_variables[i], points);
    }
    bw_changes_merge(cleared, &worst.cleared);
    bw_changes_clear(&worst.cleared);
}
