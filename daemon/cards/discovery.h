/* discovery.h: finding the GPUs. That is done on a thread, as a driver may hang. */
#pragma once

#include "daemon/cards/roster.h"

struct discovery {
    struct cards *cards;
    struct roster *roster;
    bool lenient; /* a named device that is absent does not stop the others */

    struct task *task; /* while the driver is being asked */
    double began_at;
};

/* It waits a few seconds for them, so that the first request normally finds them there. */
void discovery_start(struct discovery *discovery);

/* Returns 1 once, when the GPUs have been found; -1 if there are none; and otherwise 0. */
int discovery_update(struct discovery *discovery, struct error *err);
