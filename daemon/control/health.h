/* health.h: all that needs the operator's attention. For the loop thread.
 *
 * That is the notices, which `owlctl ack` clears, and the conditions, which are worked out afresh
 * each time and go only with their cause. */
#pragma once

#include "daemon/cards/discovery.h"
#include "daemon/control/tally.h"
#include "daemon/schedule/scheduler.h"

struct health {
    const struct cards *cards;
    const struct scheduler *scheduler;
    const struct discovery *discovery;
    const struct tally *tally;
    const json_t *primenet; /* as primenet_status gives it */
    double uptime_seconds;
};

/* The "notices" of a status reply. Primes come first, and are never among those left out. */
json_t *health_notices(const struct health *health);
