/* curve.h: one curve after stage 1, on the host, as stage 2 and the GCD take it.
 *
 * It is in Montgomery's form, B y^2 = x^3 + A x^2 + x. All its numbers are residues mod M, and all
 * are projective, so that nothing is ever inverted. Mod a known factor of M, or one that stage 1
 * has found, any of them may be zero. */
#pragma once

#include <gmp.h>
#include <stdint.h>

/* Above this exponent no curve brings out all of M at once, so a zero is a fault. */
enum { ECM_ZERO_IS_TRUE_BELOW = 1200 };

struct curve {
    mpz_t a24, c24; /* (A + 2) / 4 = a24 / c24 */
    mpz_t x, z;     /* the point Q that stage 1 ended at is (x : z) */

    /* Verified: a prime of M divides `product` if the order of Q mod that prime is a prime in
     * (B1, covered]. Stage 1 leaves 1 and B1 here. */
    mpz_t product;
    uint64_t covered;
};
