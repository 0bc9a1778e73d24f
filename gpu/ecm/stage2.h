/* stage2.h: stage 2 of ECM, which raises `covered` to B2 on each of some curves.
 *
 * All that lasts is in the curves, which the job saves, so a stage 2 that is opened on them again,
 * on any device, goes on from there. It takes as many curves at once as suits the memory. It checks
 * its own work and answers faults through the guard. It inverts nothing: a denominator that shares
 * a factor with M goes into the product. */
#pragma once

#include "gpu/ecm/curve.h"
#include "gpu/ecm/need.h"

#define ECM_MAX_B2 10000000000000000ull

struct ecm_costs {
    uint64_t exponent;
    double transform;               /* half the seconds that the plan counts for a squaring */
    size_t full_batch;              /* as ring_full_batch */
    uint64_t register_size, memory; /* in bytes; the second is all that the job may use */
};

/* Times the guard's open ring, in well under a second. A formula's speed is no guide, as stage 2
 * works step by step through memory. */
int ecm_costs_measure(struct ecm_costs *costs, struct guard *guard, uint64_t memory,
                      struct error *err);

/* The card's seconds for all of `count` curves, by the best plan, with 1 <= b1 < b2. It is quick,
 * as the job calls it for many bounds to choose B2. */
double ecm_stage2_seconds(const struct ecm_costs *costs, size_t count, uint64_t b1, uint64_t b2);

struct ecm_stage2;

/* The guard's ring is closed. Stage 2 sets the guard's options (terms, batch, guarded) and opens
 * it. The guard and the curves outlast the stage. */
struct ecm_stage2 *ecm_stage2_open(struct guard *guard, const struct ecm_costs *costs,
                                   struct curve *curves, size_t count, uint64_t b1, uint64_t b2,
                                   struct error *err);

/* Works for about so long, or until the ring is replaced, as the next may have less room. Returns 1
 * once every curve has covered b2 or a little more, else 0 or -1. A curve's `product` and `covered`
 * change together, and only to verified values. */
int ecm_stage2_advance(struct ecm_stage2 *stage2, double seconds, struct error *err);

/* Before a checkpoint: verifies what can be verified within seconds, and puts it in the curves. */
int ecm_stage2_check(struct ecm_stage2 *stage2, struct error *err);

/* The share of the time for all the curves that is behind it, unverified work included. A benchmark
 * projects from how fast this grows. */
double ecm_stage2_fraction(const struct ecm_stage2 *stage2);

/* Also closes the guard's ring. NULL does nothing. */
void ecm_stage2_close(struct ecm_stage2 *stage2);
