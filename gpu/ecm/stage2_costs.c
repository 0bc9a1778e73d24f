#include <math.h>
#include <sys/param.h>

#include "base/clock.h"
#include "gpu/ecm/stage2.h"
#include "gpu/residue/batch.h"

/* Stage 2's lists are far larger than any cache, and so is what is timed, if it can be. */
enum { TIMED_BYTES = 256 << 20, TIMED_LAUNCHES = 16, TRIES = 3 };
static const double long_enough_seconds = 0.1;

/* The plan counts a device's convolutions. With GMP's, a pass took 2 to 5 times as long as it said,
 * at exponents from 521 to 19937. */
static const double gmp_slowness = 3;

/* Of one member's squaring, at best; or -1. The first try may build a kernel, and is not timed. */
static double time_squaring(struct guard *guard, struct batch x, struct error *err)
{
    double best = INFINITY;
    for (int tries = 0; tries <= TRIES; tries++) {
        const double start = clock_seconds();
        batch_square(x, just(x));
        if (guard_wait(guard, err) < 0)
            return -1;
        if (tries == 0)
            continue;
        best = fmin(best, clock_seconds() - start);
        if (best > long_enough_seconds)
            break;
    }
    return best / (double)x.count;
}

/* GMP is quicker on a small number than on a typical one. */
static void fill_with_typical(struct batch x, uint64_t exponent)
{
    mpz_t value;
    mpz_init(value);
    mpz_setbit(value, exponent);
    mpz_fdiv_q_ui(value, value, 1000003);
    batch_set(batch_member(x, 0), &value);
    batch_copy(batch_part(x, 1, x.count - 1), batch_member(x, 0));
    mpz_clear(value);
}

int ecm_costs_measure(struct ecm_costs *costs, struct guard *guard, uint64_t memory,
                      struct error *err)
{
    struct ring *ring = guard->ring;
    *costs = (struct ecm_costs){guard->exponent, .full_batch = ring_full_batch(ring),
                                .register_size = ring_register_size(ring), .memory = memory};
    const size_t fitting = MIN(TIMED_BYTES, memory / 8) / costs->register_size;
    struct batch x;
    if (batch_new(&x, ring, MAX(MIN(TIMED_LAUNCHES * costs->full_batch, fitting), 1), err) < 0)
        return -1;
    fill_with_typical(x, guard->exponent);
    const double squaring = time_squaring(guard, x, err);
    batch_free(&x);
    if (squaring < 0)
        return -1;
    costs->transform = squaring / 2;
    if (ring_length(ring) == 0)
        costs->transform *= gmp_slowness;
    return 0;
}
