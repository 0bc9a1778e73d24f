/* nodes.h: owlctl status --nodes, a line for each of many nodes. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

/* Returns EXIT_FAILED if a node is down, and -1 if the list is wrong. */
int show_nodes(const char *list, bool as_json, struct error *err);
