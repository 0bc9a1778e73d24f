/* claims.h: lets one thread make a thing that many want at once, while the others wait for it.
 * Tests that share a card begin together, and a compiler takes seconds and much memory for each. */
#pragma once

#include <pthread.h>
#include <sys/queue.h>

#include "gpu/device/cache.h"

struct claim {
    struct cache_key key;
    LIST_ENTRY(claim) link;
};

struct claims {
    pthread_mutex_t lock;
    pthread_cond_t dropped;
    LIST_HEAD(, claim) held;
};

void claims_init(struct claims *claims);
void claims_destroy(struct claims *claims);

/* Sleeps until no other claim with that key is held. */
void claims_take(struct claims *claims, struct claim *claim);
void claims_drop(struct claims *claims, struct claim *claim);
