/* hooks.h: the operator's program, run for one event at a time, on a thread and with no shell. */
#pragma once

#include <jansson.h>

#include "daemon/config/config.h"
#include "daemon/loop/loop.h"

struct hooks {
    struct loop *loop;
    const struct config *config;
    const char *host;

    json_t *pending; /* an array, oldest first */
    struct task *task;
};

/* Takes over `data`, an object, which becomes the program's standard input. */
void hooks_run(struct hooks *hooks, const char *event, json_t *data);

/* Starts the next. Returns whether any is left to finish. */
bool hooks_update(struct hooks *hooks);
