/* primenet.h: the daemon's dealings with PrimeNet and mersenne.ca. For the loop thread.
 *
 * The client keeps no list of things to do: it looks at the queue, and sends whatever request that
 * calls for. With no user name configured it contacts nobody. */
#pragma once

#include "daemon/daemon.h"

/* Sets daemon->primenet, once the GPUs are known. The other calls do nothing before that. */
void primenet_start(struct daemon *daemon);

/* Abandons all traffic. */
void primenet_stop(struct daemon *daemon);

/* The queue or a GPU has changed. */
void primenet_wake(struct daemon *daemon);

/* Forgets every reason to wait, sends the configuration again and checks in. `done`, unless NULL,
 * is called when that round is over, with the trouble that ended it, if any. */
void primenet_sync(struct daemon *daemon, queue_done *done, void *data);

/* Moves every refused result back to the outbox. */
void primenet_reopen_refused(struct daemon *daemon, queue_done *done, void *data);

/* Whether all is delivered that can be without the operator. */
bool primenet_is_settled(const struct daemon *daemon);

/* The "primenet" object of a status reply. */
json_t *primenet_status(const struct daemon *daemon);
