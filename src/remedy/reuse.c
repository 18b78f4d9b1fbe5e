/* Which of an old run's changes a rerun starts with. */
#include <buildwarden/remedy.h>

#include <string.h>

#include <buildwarden/sys/text.h>

#include "cmake_tree.h"
#include "variables.h"

const char *bw_remedy_feature_off(const struct bw_env_change *change)
{
    static const char *const prefixes[] = {"USE_", "BUILD_", "WITH_", "ENABLE_"};
    for (size_t i = 0; change->value && i < BW_COUNT(prefixes); i++)
        if (bw_starts_with(change->name, prefixes[i]) && bw_value_is_off(change->value))
            return change->name + strlen(prefixes[i]);
    return NULL;
}

static bool is_moot(const struct bw_env_change *change, const struct bw_strings *recorded,
                    const struct bw_command *typed, const struct bw_options *options)
{
    if (bw_is_job_variable(change->name) && options->jobs > 0)
        return true;
    if (bw_remedy_feature_off(change) && options->keep_features)
        return true;
    const char *now = bw_env_get(&typed->env, change->name);
    bool is_new = now && !bw_same(now, bw_env_get(recorded, change->name));
    bool has_nothing_to_clear = !change->value && !bw_variable_get(typed, change->name);
    return (is_new && !bw_same(now, change->value)) || has_nothing_to_clear;
}

static bool lasts(const struct bw_action *action, const struct bw_changes *reused,
                  const struct bw_options *options)
{
    switch (action->type) {
    case BW_ACTION_LOWER_JOBS:
        return options->jobs == 0;
    case BW_ACTION_ADD_SWAP:
        return options->swap != BW_SWAP_OFF;
    case BW_ACTION_MOVE_TMPDIR:
        return bw_changes_find_env(reused, "TMPDIR");
    case BW_ACTION_ADD_FLAG:
    case BW_ACTION_RAISE_LIMIT:
        return true;
    default:
        return false;
    }
}

struct bw_changes bw_remedy_reuse(const struct bw_changes *ended_on,
                                  const struct bw_strings *recorded, const struct bw_command *typed,
                                  const struct bw_options *options)
{
    struct bw_changes reused = {0};
    if (options->no_fixes)
        return reused;
    for (size_t i = 0; i < ended_on->env_count; i++)
        if (!is_moot(&ended_on->env[i], recorded, typed, options))
            bw_changes_set_env(&reused, ended_on->env[i].name, ended_on->env[i].value);
    for (size_t i = 0; i < ended_on->action_count; i++)
        if (lasts(&ended_on->actions[i], &reused, options))
            bw_changes_add_action(&reused, &ended_on->actions[i]);

    /* A bare build since then may have put the old values back in the cache. */
    struct bw_cmake_trees trees = bw_cmake_trees_find(typed);
    if (bw_cmake_trees_are_stale(&trees, &reused, typed))
        bw_changes_add_action(&reused, &(struct bw_action){.type = BW_ACTION_RESET_CMAKE_CACHE});
    bw_cmake_trees_clear(&trees);
    return reused;
}
