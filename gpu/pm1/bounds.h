/* bounds.h: the bounds of a P-1 run, chosen to save the most time where the line leaves them open.
 */
#pragma once

#include "gpu/pm1/costs.h"
#include "gpu/pm1/range.h"
#include "gpu/pm1/shelf.h"

#define PM1_MAX_B1 100000000000ull
#define PM1_MAX_B2 10000000000000000ull

struct bounds {
    uint64_t b1, b2; /* b2 = b1 for no stage 2 */
    bool rides;      /* stage 1 shares the squarings of a PRP test */

    /* What each stage adds, in squarings. They are kept, so that a percentage never jumps. */
    uint64_t stage1_work, stage2_work;

    /* How far each stage had come on the shelf, or 0. A higher B1 needs all of stage 2 again. */
    uint64_t kept_b1, kept_b2;

    /* The shelf's bounds, or 0, whether or not this run builds on them. */
    uint64_t tried_b1, tried_b2;
};

/* Returns the seconds that the run is expected to save, which can be negative. */
double bounds_choose(struct bounds *bounds, const struct workline *line, const struct costs *costs,
                     bool may_ride);

/* Changes chosen bounds so that they begin with what is kept, and returns true. Returns false if a
 * fresh run is quicker, or if it would only repeat an earlier one, which is then what was asked. */
bool bounds_build_on(struct bounds *bounds, const struct shelf_label *kept,
                     const struct workline *line, const struct costs *costs);

/* Empty, with start >= end, if there is no stage 2. */
struct prime_range bounds_range(const struct bounds *bounds, const struct workline *line);

/* The chance of a factor that no earlier run has found. */
double bounds_chance(const struct bounds *bounds, const struct workline *line);
