#include "gpu/pm1/exponent.h"

void stage1_exponent(mpz_t e, uint64_t p, uint64_t b1)
{
    /* A prime comes in once for each k with q^k <= b1. */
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
