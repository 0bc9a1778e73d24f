/* tally.h: the state of the queue, from one pass over it. For the loop thread. */
#pragma once

#include "daemon/cards/cards.h"

/* The jobs are the first of their sort, or NULL. They last until the loop turns. */
struct tally {
    size_t parked, held;
    const struct job *first_parked, *first_held, *first_delayed;
    double seconds; /* until the last job ends */
};

struct tally tally_queue(struct cards *cards);
