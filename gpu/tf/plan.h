/* plan.h: how a range is cut into runs and lots, and which primes sieve it. */
#pragma once

#include "gpu/tf/tester.h"

/* How to search. The limits are cut down to what suits the range. */
struct tf_method {
    const struct tf_tester *tester;
    bool specialised;    /* build the kernel for this exponent alone */
    unsigned sieve_bits; /* sieve with the primes up to 2^this */
    unsigned lot_tiles;
};

struct tf_plan {
    struct tf_range range;
    const struct tf_tester *tester;
    struct tf_constants constants;
    unsigned tile_bits, lot_runs;
    /* The primes are the first of sieve_primes(), but for the exponent, which divides no candidate.
     * So many of them come before it. */
    unsigned primes_below_exponent;
    double density; /* the share of candidates that should survive the sieve */
};

struct tf_plan tf_plan_for(const struct device_info *device, const struct tf_range *range,
                           const struct tf_method *method);

/* The sum of the plan's first `count` primes, mod 2^32. */
uint32_t tf_plan_prime_sum(const struct tf_plan *plan, unsigned count);

/* Fills in a sheet with the runs from `cursor` on, and moves that past them. At the end of the
 * range the lot has none. */
struct tf_lot tf_plan_lot(const struct tf_plan *plan, unsigned serial, struct tf_cursor *cursor,
                          struct tf_sheet *sheet);

/* Candidate `at` of a run. */
uint128_t tf_plan_candidate(const struct tf_plan *plan, const struct tf_run *run, unsigned at);
