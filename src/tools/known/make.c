#include "../known.h"

const struct bw_tool bw_tool_make = {
    .name = "make",
    .programs = {"make", "gmake"},
    .stage = BW_STAGE_MAKE,
    .takes_assignments = true,
    .valued_letters = "CEIWfo",
    .job_flag = {.spellings = {"-j", "--jobs"},
                 .added = "-j",
                 .switches = "BeiknrRsSw",
                 .count_is_optional = true,
                 .starts_serial = true},
    .job_variables = BW_READS(MAKE),
    .count_variable = BW_READS(MAKE),
    .serves_jobs = true,
    .folder_options = {"-C", "--directory"},
    .cache = BW_CACHE_BENEATH,
};
