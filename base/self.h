/* self.h: this process, and starting its program afresh. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

#include "base/error.h"

/* Call it in main, before the arguments are reordered and any thread is started. */
void self_remember(int argc, char **argv);

/* The path of the program. */
const char *self_path(void);

/* What was given to self_restart, or NULL if this is no restart. It belongs to this module. */
json_t *self_handover(void);

/* Whether a thread stays in an uninterruptible wait, as inside a driver that has locked up. A
 * restart would then never finish. It blocks for up to a few seconds. */
bool self_is_pinned(void);

/* Starts again with the same arguments and process id. The other threads end, and every file but
 * the standard streams is closed. It returns only if it fails. */
int self_restart(const json_t *handover, struct error *err);
