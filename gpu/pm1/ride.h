/* ride.h: stage 1 from the squarings of a PRP test. It is verified, rolled back and saved with the
 * test, and adds about a fifth of what it would cost alone. */
#pragma once

#include "gpu/checked/chain.h"
#include "gpu/checked/checkpoint.h"
#include "gpu/pm1/costs.h"

struct ride;

/* What a ride for an exponent of so many bits adds to the test, in squarings. */
double ride_cost(double bits, const struct costs *costs);

/* Until it has an exponent, its chain may be loaded, started and saved, but must not run. */
struct ride *ride_new(void);

/* Towards x_0^exponent, where x_0 is the chain's first residue: 3 on a test. If the chain is
 * shifted, p must divide the exponent. The exponent must outlive the ride. */
int ride_set_exponent(struct ride *ride, const mpz_t exponent, const struct costs *costs,
                      struct error *err);

/* After the test is closed. Its ring frees whatever registers the ride still had. */
void ride_free(struct ride *ride);

struct chain_rider *ride_rider(struct ride *ride);

enum ride_state {
    RIDE_GOING,
    RIDE_ARRIVED, /* ride_result is verified */
    RIDE_MISSED,  /* the test had begun without it */
};

enum ride_state ride_state(const struct ride *ride);
uint64_t ride_bits_taken(const struct ride *ride); /* of the exponent */

/* Moves x_0^exponent to y. The test's checkpoints hold it no longer, so the caller must save it. */
void ride_result(struct ride *ride, mpz_t y);
