/* walk.h: powers of a scan's base whose exponents are a quadratic in their number, as base^(t^2).
 *
 * Each power is the one before times a ratio, and each ratio the one before times a constant, so a
 * walk needs no inverse. It goes in *tracks*: a step yields one power from each, in one batch. */
#pragma once

#include "gpu/pm1/scan.h"

/* Exponent i + 1 less exponent i is rise + i bend. */
struct quadratic {
    wide first, rise, bend;
};

struct walk {
    struct quadratic exponents;
    uint64_t taken; /* how many powers it has yielded */
    struct batch values, ratios, bend;
};

/* With the tracks of the scan's scheme, which are a power of two. */
int walk_open(struct walk *walk, struct scan *scan, struct error *err);

/* It overwrites the scan's spare registers. */
void walk_start(struct walk *walk, struct scan *scan, struct quadratic exponents);

/* m = the next powers, as multiplicands. */
void walk_step(struct walk *walk, struct batch m);

/* An error in a track would void all terms after it, so compare the product of the tracks with a
 * direct power. Returns 1 if they agree, 0 or -1. It overwrites the scan's spare registers. */
int walk_check(const struct walk *walk, struct scan *scan, struct error *err);

/* In seconds, for one track: a step, and a start with its check. */
double walk_step_cost(const struct costs *costs);
double walk_start_cost(const struct costs *costs, uint64_t t);
