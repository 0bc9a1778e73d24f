/* passenger.h: a ring's side of a convoy. It gathers squarings in place until something else is
 * asked of the ring, and then has the convoy do them, or does them itself if they are few. */
#pragma once

#include "gpu/residue/transform/sweeps.h"

struct passenger;

struct passenger *passenger_new(struct device *device, struct sweeps *sweeps, uint64_t exponent);
void passenger_free(struct passenger *passenger);

/* x = x^2 or 3 x^2, n times, by the next passenger_catch_up at the latest. */
int passenger_square(struct passenger *passenger, struct batch x, uint64_t n, bool triples,
                     struct error *err);

/* Afterwards all squarings are done or queued. */
int passenger_catch_up(struct passenger *passenger, struct error *err);

/* The largest that the convoy has seen since the last call. */
float passenger_take_round_off(struct passenger *passenger);
