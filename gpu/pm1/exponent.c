#include "gpu/pm1/exponent.h"

#include "gpu/number/primes.h"
#include "protocol/product.h"

/* A prime comes in once for each k with q^k <= b1. */
static void multiply_primorials(mpz_t e, uint64_t p, uint64_t b1)
{
    mpz_t part;
    mpz_init(part);
    mpz_set_ui(e, 2 * p);
    for (unsigned k = 63; k >= 1; k--) {
        mpz_set_ui(part, b1);
        mpz_root(part, part, k);
        mpz_primorial_ui(part, mpz_get_ui(part));
        mpz_mul(e, e, part);
    }
    mpz_clear(part);
}

/* The digest of the exponent, by another road. */
static uint64_t expected_digest(uint64_t p, uint64_t b1)
{
    uint64_t digest = 2 * p;
    struct primes *primes = primes_open(0, b1);
    for (uint64_t q = primes_next(primes); q; q = primes_next(primes))
        for (uint64_t power = q; power <= b1; power *= q)
            digest = product_digest_of(digest, q, 0);
    primes_close(primes);
    return digest;
}

void stage1_exponent(mpz_t e, uint64_t p, uint64_t b1)
{
    for (unsigned tries = 1;; tries++) {
        multiply_primorials(e, p, b1);
        if (product_digest(e) == expected_digest(p, b1))
            return;
        product_note_fault("the exponent of stage 1", tries);
    }
}
