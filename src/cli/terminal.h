/* Tells the user what a run does. A healthy one gets no line at all. */
#pragma once

#include <buildwarden/supervise.h>

struct bw_terminal {
    struct bw_listener listener;
    struct bw_supervisor *supervisor;
    const struct bw_options *options;
};

struct bw_terminal bw_terminal_for(struct bw_supervisor *supervisor,
                                   const struct bw_options *options);

/* The last word of a success without a feature, for after the supervisor has gone. */
void bw_print_features_lost(const struct bw_run *run);
