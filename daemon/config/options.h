/* options.h: the configuration file, as the command line amends it. */
#pragma once

#include "daemon/config/config.h"

/* What the command line says, which outranks the file. NULL where it is silent. */
struct config_options {
    const char *config, *state_dir, *socket, *devices;
    struct option_list assignments; /* of --set */
};

/* Reads the configuration and applies the options to it. It blocks on the disk. */
int config_read(const struct config_options *options, struct config *config, struct error *err);

/* Gives `config` all of `fresh` that a running daemon can apply. Returns the names of the other
 * settings that have changed. */
json_t *config_adopt(struct config *config, const struct config *fresh);
