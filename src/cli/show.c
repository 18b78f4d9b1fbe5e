#include "cli.h"

#include <getopt.h>

#include <buildwarden/history.h>

static int show_main(int argc, char **argv)
{
    static const struct option options[] = {{"json", no_argument, NULL, 'j'}, {0}};
    for (int option; (option = getopt_long(argc, argv, ":", options, NULL)) != -1;)
        if (option != 'j')
            return bw_complain_of_option(BW_EXIT_USAGE, option, argv);
    int64_t id;
    if (!bw_take_run_id(argc, argv, &id))
        return BW_EXIT_USAGE;

    struct bw_error error;
    bw_autohistory struct bw_history *history = NULL;
    bw_autorun struct bw_run run = {0};
    if (bw_history_open(BW_HISTORY_QUERY, &history, &error) < 0 ||
        bw_history_run(history, id, &run, &error) < 0)
        return bw_complain(BW_EXIT_FAILURE, "%s", error.text);
    bw_autojson cJSON *json = bw_run_to_json(&run);
    bw_print_json(json);
    return BW_EXIT_OK;
}

const struct bw_subcommand bw_show_subcommand = {
    .name = "show",
    .summary = "what happened in a run",
    .help = "Usage: buildwarden show [RUN] --json\n",
    .main = show_main,
};
