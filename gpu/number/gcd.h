/* gcd.h: from the residues of P-1 to new, verified factors. It takes half a minute of one core
 * at 140 million bits, and shares nothing with its job, so that it can run as a task. */
#pragma once

#include <gmp.h>

#include "protocol/result.h"

struct gcd {
    struct workline line;
    uint64_t b1, b2; /* no term of the product was meant for a prime above b2 */
    mpz_t y, product;
    bool is_last; /* no later GCD will find what a fault makes this one miss */

    /* The factors of (y - 1) product that the line does not list, as a result holds them.
     * They are prime, unless P-1 up to the same bounds cannot tell their primes apart. */
    char factors[RESULT_FACTORS_MAX];
};

struct gcd *gcd_new(const struct workline *line, uint64_t b1, uint64_t b2, const mpz_t y,
                    const mpz_t product);
void gcd_run(void *gcd);
void gcd_free(void *gcd);

/* Roughly how long gcd_run takes. */
double gcd_seconds(uint64_t p);
