/* delivery.h: results and proofs, written where other programs look for them.
 * Calls block on the disk. After a crash they may be made again, and add nothing twice. */
#pragma once

#include <jansson.h>

#include "base/error.h"

#define RESULTS_FILE "results.json.txt"

/* Appends a list of result lines. Returns 1 once they are durable, or 0 if the file is locked. */
int delivery_append_results(int dir, const json_t *results, struct error *err);

/* Copies the file at `path` to proof/`name`, which appears only once it is whole. */
int delivery_copy_proof(int dir, const char *folder, const char *path, const char *name,
                        struct error *err);
