/* roster.h: which GPUs the daemon has, and what it remembers of each from one run to the next. */
#pragma once

#include "daemon/daemon.h"

/* Looks for the devices on a thread, as a driver may hang. It waits a few seconds for them, so that
 * the first request normally finds them there. */
void roster_discover(struct daemon *daemon);

/* Returns 1 once, when the GPUs have been found; -1 if there are none; and otherwise 0. */
int roster_update(struct daemon *daemon, struct error *err);

/* Points each GPU at its settings in daemon->config. */
void roster_configure(struct daemon *daemon);

/* Stores the speeds, unless they are as they were. */
void roster_save(struct daemon *daemon);
