/* primenet.h: the daemon's dealings with PrimeNet and mersenne.ca. For the loop thread.
 *
 * The client keeps no list of things to do: it looks at the queue, and sends whatever request that
 * calls for. With no user name configured it contacts nobody. */
#pragma once

#include "daemon/jobs/source.h"
#include "daemon/schedule/scheduler.h"

/* It does nothing until its source is first updated. */
struct primenet *primenet_new(const struct scheduler *scheduler);

struct source *primenet_source(struct primenet *client);

/* Forgets every reason to wait, sends the configuration again and checks in. `done`, unless NULL,
 * is called when that round is over, with the trouble that ended it, if any. */
void primenet_sync(struct primenet *client, completion *done, void *data);

/* The "primenet" object of a status reply. */
json_t *primenet_status(const struct primenet *client);
