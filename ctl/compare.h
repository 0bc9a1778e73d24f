/* compare.h: where a test first differs from another run of it, by that run's log. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

#include "base/error.h"

/* Compares the log with the closest of the jobs, as "show" gives them, and prints the outcome.
 * Returns EXIT_DONE if the runs agree, EXIT_FAILED if they differ, or -1. */
int compare_with_log(const json_t *jobs, const char *path, bool as_json, struct error *err);
