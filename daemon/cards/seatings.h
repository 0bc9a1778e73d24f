/* seatings.h: what the loop has been told of how one GPU is best shared, by exponent. */
#pragma once

#include "daemon/config/config.h"

enum { SEATINGS_MAX = 64 };

/* It starts as zeros. One that is pushed out by newer ones is simply asked for again. */
struct seatings {
    struct seating each[SEATINGS_MAX];
    size_t learnt;
    struct gpu_config settings; /* under which they hold */
};

/* Forgets them if they may be different under these settings. */
void seatings_configure(struct seatings *seatings, const struct gpu_config *settings);

void seatings_learn(struct seatings *seatings, const struct seating *seating);

/* NULL if none is known. */
const struct seating *seatings_find(const struct seatings *seatings, uint64_t exponent);
