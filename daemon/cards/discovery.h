/* discovery.h: finding the GPUs. That is done on a thread, as a driver may hang. */
#pragma once

#include "daemon/cards/roster.h"

struct discovery {
    struct cards *cards;
    struct roster *roster;
    bool lenient;      /* a named device that is absent does not stop the others */
    bool patient;      /* with none of its cards there, the daemon waits for them */
    bool misses_cards; /* one that was here before and is gone earns a notice */

    /* Unless NULL, called once the cards are in place, before any has a worker. */
    void (*on_found)(void *data);
    void *on_found_data;

    struct task *task; /* while the driver is being asked */
    double began_at;
    struct listing *listing; /* its answer */
    struct error missing;    /* of the named devices; its text is empty if they are all there */
};

/* It waits a few seconds for them, so that the first request normally finds them there. */
void discovery_start(struct discovery *discovery);

/* Returns 1 once, when the GPUs have been found; -1 if the daemon cannot go on; and otherwise 0. */
int discovery_update(struct discovery *discovery, struct error *err);

/* Whether a card that is named, or was here before, has not been found. */
bool discovery_awaits_cards(const struct discovery *discovery);

/* Whether the CPU is left unused because a GPU is to come. Numbers start with the GPUs, so the CPU
 * would otherwise pass for one that is named by its number. */
bool discovery_shuns_cpu(const struct discovery *discovery);
