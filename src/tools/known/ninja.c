/* No variable sets its job count, but from 1.13 it joins a jobserver unless it is given -j. */
#include "../known.h"

/* What follows -t is the subtool's. */
static size_t place_flag(const struct bw_command *command, const struct bw_invocation *call,
                         const char *flag)
{
    (void)flag;
    size_t subtool = bw_command_find_word(command, call->program, "-t");
    return BW_MIN(subtool, call->options_end);
}

const struct bw_tool bw_tool_ninja = {
    .name = "ninja",
    .programs = {"ninja", "ninja-build"},
    .stage = BW_STAGE_BUILD,
    .place_flag = place_flag,
    .valued_letters = "Cdfw",
    .job_flag = {.spellings = {"-j"}, .added = "-j", .switches = "nv"},
    .progress_leads = "[",
    .read_progress = bw_progress_in_brackets,
    .folder_options = {"-C"},
    .cache = BW_CACHE_IN_FOLDER,
};
