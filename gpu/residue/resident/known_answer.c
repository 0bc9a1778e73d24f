#include "gpu/residue/resident/known_answer.h"

#include <stdlib.h>

#include "base/memory.h"
#include "gpu/residue/mersenne.h"

/* Takes a to (a^2 - 2^bit) a - a, through every kernel. */
static void compute(struct residue *store, mpz_t *values, size_t members, uint64_t bit)
{
    const struct backend *backend = store->ring->backend;
    const struct batch a = {store, .count = members, .run = 1, .leap = 1};
    const struct batch x = {store, members, .count = members, .run = 1, .leap = 1};
    backend->set(a, values);
    backend->copy(x, a);
    backend->square(x, (struct sum){x}, 1, (struct epilogue){1, true, bit});
    backend->multiply(x, (struct sum){x}, (struct sum){a});
    backend->add(x, (struct sum){x, a, -1});
    backend->get(values, x);
}

static void compute_on_host(mpz_t x, const mpz_t a, uint64_t bit, uint64_t exponent)
{
    mpz_setbit(x, bit);
    mpz_neg(x, x);
    mpz_addmul(x, a, a);
    mpz_mul(x, x, a);
    mpz_sub(x, x, a);
    mersenne_reduce(x, exponent);
}

static bool answers_right(struct residue *store, size_t members)
{
    const uint64_t exponent = store->ring->exponent, bit = exponent / 3;
    mpz_t *values = memory_new(2 * members, sizeof *values), *expected = values + members;
    gmp_randstate_t random;
    gmp_randinit_default(random);
    for (size_t i = 0; i < members; i++) {
        mpz_inits(values[i], expected[i], NULL);
        mpz_urandomb(values[i], random, exponent);
        compute_on_host(expected[i], values[i], bit, exponent);
    }
    gmp_randclear(random);

    compute(store, values, members, bit);
    bool right = true;
    for (size_t i = 0; i < members; i++) {
        right = right && mpz_cmp(values[i], expected[i]) == 0;
        mpz_clears(values[i], expected[i], NULL);
    }
    free(values);
    return right;
}

int known_answer_check(struct ring *ring, size_t members, struct error *err)
{
    struct residue store = {.ring = ring, .count = 2 * members};
    if (ring->backend->allocate(&store, err) < 0)
        return -1;
    const bool right = answers_right(&store, members);
    const enum ring_health health = ring->backend->wait(ring);
    ring->backend->release(&store);
    if (ring_report(ring, err) < 0)
        return -1;
    if (!right || health != RING_SOUND)
        return error_set(err, ERROR_DEVICE, "it gives a wrong answer");
    return 0;
}
