/* family.h: from sigmas to curves and their first points, in the form of edwards.h. */
#pragma once

#include "gpu/ecm/edwards.h"
#include "protocol/result.h"

/* Curves with successive sigmas. Of Suyama's there is only ever one. */
struct sigmas {
    enum curve_family family;
    uint64_t first;
    size_t count;
};

/* Atkin and Morain's curves, from a random sigma on. All stay below 2^53, as JSON needs. */
int family_draw(struct sigmas *sigmas, size_t count, struct error *err);

bool family_is_twisted(enum curve_family family);

/* What stage 1 multiplies by, besides lcm(1, ..., B1). */
unsigned family_multiplier(enum curve_family family);

/* While it works, family_set_up takes so many registers more for each curve. */
enum { FAMILY_ROOMS = 36 };

/* Fills `curves`. A fault leaves a point that is not on its curve. */
int family_set_up(struct batch curves, const struct sigmas *sigmas, struct ring *ring,
                  uint64_t exponent, struct error *err);
