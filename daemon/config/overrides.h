/* overrides.h: settings from the environment and the command line, which outrank the file. */
#pragma once

#include <stdbool.h>

#include "base/options.h"
#include "daemon/config/syntax.h"

/* Hands over each OWLD_NAME=VALUE that is not empty and names a setting, and then each argument of
 * --set, which is NAME=VALUE or NAME@GPU=VALUE. An error's text starts with its origin. */
int overrides_read(const struct option_list *assignments, bool (*is_setting)(const char *name),
                   syntax_handler *handler, void *data, struct error *err);

/* Logs each OWLD_ variable that names no setting. It may be misspelt, or another program's. */
void overrides_warn_of_unknown(bool (*is_setting)(const char *name));
