/* The run options by name, as the command line and the configuration files both set them. */
#pragma once

#include <buildwarden/model/options.h>

struct bw_run_option {
    const char *name;
    char letter;
    /* For an option with a value. The error says what it should have been. */
    int (*parse)(const char *value, struct bw_options *options, struct bw_error *error);
    size_t flag_offset; /* for one without: of its bool in struct bw_options */
};

const struct bw_run_option *bw_run_option_named(const char *name);
void bw_run_option_set_flag(const struct bw_run_option *option, struct bw_options *options,
                            bool value);

/* Applies each config.json in turn. The error names the file and the key. */
int bw_read_configuration(struct bw_options *options, struct bw_error *error);
