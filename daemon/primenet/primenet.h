/* primenet.h: the daemon's dealings with PrimeNet and mersenne.ca. For the loop thread.
 *
 * The client keeps no list of things to do: it looks at the queue, and sends whatever request that
 * calls for. With no user name configured it contacts nobody. */
#pragma once

#include "daemon/history/history.h"
#include "daemon/jobs/source.h"
#include "daemon/schedule/scheduler.h"

/* It does nothing until its source is first updated. */
struct primenet *primenet_new(const struct scheduler *scheduler, struct history *history);

struct source *primenet_source(struct primenet *client);

/* Forgets every reason to wait, sends the configuration again and checks in. */
void primenet_reconfigure(struct primenet *client);

/* The same at the operator's word, which also takes any assignment that the servers list and the
 * queue lacks. `done` is called when that round is over, with the trouble that ended it, if any. */
void primenet_sync(struct primenet *client, completion *done, void *data);

/* Becomes the computer that another program has registered; its hash may be NULL or empty. `done`
 * gets ERROR_INPUT if the GUID is none, or if work has been fetched under another. */
void primenet_adopt_identity(struct primenet *client, const char *guid, const char *hardware_hash,
                             completion *done, void *data);

/* The assignment has gone to another computer, so it is neither taken again nor given back. */
void primenet_disown(struct primenet *client, const char *id);

/* The "primenet" object of a status reply. */
json_t *primenet_status(const struct primenet *client);
