#include "../known.h"

#include <buildwarden/tools/cmake.h>

/* `cmake DIR` configures an existing tree again. */
static void add_tree(const struct bw_command *command, const struct bw_invocation *call,
                     struct bw_strings *folders)
{
    for (size_t i = call->program + 1; folders->count == 0 && i < call->options_end; i++) {
        const char *word = command->argv.items[i];
        if (bw_folder_has(command, word, BW_CACHE_FILE) && !bw_command_option(command, "-S"))
            bw_strings_add(folders, word);
    }
}

static const struct bw_tool configuring = {
    .name = "cmake",
    .programs = {"cmake"},
    .stage = BW_STAGE_CMAKE,
    .other_uses = {"-E", "-P", "--install"},
    .job_variables = BW_READS(CMAKE), /* for --workflow */
    .folder_options = {"-B"},
    .add_folders = add_tree,
    .cache = BW_CACHE_NAMED_OR_NEAR,
};

const struct bw_tool bw_tool_cmake = {
    .name = "cmake --build",
    .programs = {"cmake"},
    .verb = "--build",
    .otherwise = &configuring,
    .stage = BW_STAGE_BUILD,
    .delegates = true,
    .target_options = {"--target", "-t"},
    .job_flag = {.spellings = {"-j", "--parallel", "--jobs"},
                 .added = "-j",
                 .count_is_optional = true},
    .count_variable = BW_READS(CMAKE),
    .progress_leads = "[",
    .read_progress = bw_progress_in_brackets,
    .folder_options = {"--build"},
    .cache = BW_CACHE_NAMED_OR_NEAR,
};
