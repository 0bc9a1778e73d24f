/* plan.h: how a range is cut into runs and launches, and which primes sieve it. */
#pragma once

#include "gpu/tf/tester.h"

/* How to search. The limits are cut down to what suits the range. */
struct tf_method {
    const struct tf_tester *tester;
    bool specialised;     /* build the kernel for this exponent alone */
    unsigned sieve_bits;  /* sieve with the primes up to 2^this */
    unsigned batch_tiles; /* in one launch */
};

enum { TF_LOCAL_SIEVE_BITS = 18, TF_MAX_SIEVE_BITS = 28 };

struct tf_plan {
    struct tf_range range;
    const struct tf_tester *tester;
    struct tf_shape shape;
    unsigned tile_bits, run_length, batch_runs;
    double density; /* the share of candidates that should survive the sieve */
};

struct tf_plan tf_plan_for(const struct device_info *device, const struct tf_range *range,
                           const struct tf_method *method);

/* Queues the copy of the plan's sieve primes into `primes`. */
int tf_plan_write_primes(const struct tf_plan *plan, struct device *device, cl_mem primes,
                         struct error *err);

/* Fills in a batch, given its serial number, with the runs from `place` on, and moves that past
 * them. Returns how many there are, which is 0 at the end of the range. */
unsigned tf_plan_batch(const struct tf_plan *plan, struct tf_place *place, struct tf_batch *batch);

/* Candidate `at` of a run. */
uint128_t tf_plan_candidate(const struct tf_plan *plan, const struct tf_run *run, unsigned at);
