/* Two tests hold whatever the base, and whatever else a program puts in its exponent:
 *
 * - y is a square, so its Jacobi symbol is 1. Half of all wrong values fail that.
 * - For a prime factor f = 2kp + 1, the order of y mod f divides what lcm(1, ..., B1) leaves of k.
 *   A wrong value passes with a chance of 1/2p at most, but not every number has a small factor. */
#include "gpu/pm1/vet.h"

#include <inttypes.h>

#include "gpu/residue/mersenne.h"
#include "protocol/product.h"

enum { HIGHEST_K = 200000 };

/* k / gcd(k, lcm(1, ..., b1)) */
static uint64_t part_beyond(uint64_t k, uint64_t b1)
{
    uint64_t part = 1;
    for (uint64_t q = 2; k > 1; q++)
        for (uint64_t power = q; k % q == 0; power *= q, k /= q)
            if (power > b1)
                part *= q;
    return part;
}

static bool is_prime_factor(const mpz_t f, uint64_t p, mpz_t scratch)
{
    mpz_set_ui(scratch, 2);
    mpz_powm_ui(scratch, scratch, p, f);
    return mpz_cmp_ui(scratch, 1) == 0 && mpz_probab_prime_p(f, 25);
}

/* Returns a factor mod which y has the wrong order, or 0. */
static uint64_t find_witness(const mpz_t y, uint64_t p, uint64_t b1)
{
    uint64_t witness = 0;
    mpz_t f, power;
    mpz_inits(f, power, NULL);
    for (uint64_t k = 1; k <= HIGHEST_K && !witness; k++) {
        uint64_t candidate = 2 * k * p + 1;
        mpz_set_ui(f, candidate);
        if ((candidate % 8 != 1 && candidate % 8 != 7) || !is_prime_factor(f, p, power))
            continue;
        mpz_powm_ui(power, y, part_beyond(k, b1), f);
        if (mpz_cmp_ui(power, 1) != 0)
            witness = candidate;
    }
    mpz_clears(f, power, NULL);
    return witness;
}

static void raise_to_2p(mpz_t y, uint64_t p)
{
    mpz_t base;
    mpz_init_set(base, y);
    for (int bit = 62 - __builtin_clzll(2 * p); bit >= 0; bit--) {
        product_checked(y, y, y);
        mersenne_reduce(y, p);
        if (2 * p >> bit & 1) {
            product_checked(y, y, base);
            mersenne_reduce(y, p);
        }
    }
    mpz_clear(base);
}

static int check_square(const mpz_t y, uint64_t p, bool is_square, struct error *err)
{
    mpz_t number;
    mpz_init(number);
    mersenne_number(number, p);
    int rc = 0;
    if (mpz_sgn(y) <= 0 || mpz_cmp(y, number) >= 0)
        rc = error_set(err, ERROR_INPUT, "its residue is zero or out of range");
    else if (is_square && mpz_jacobi(y, number) != 1)
        rc = error_set(err, ERROR_INPUT, "its residue is wrong: it fails the Jacobi check");
    mpz_clear(number);
    return rc;
}

int stage1_vet(mpz_t y, uint64_t p, uint64_t b1, bool lacks_2p, struct error *err)
{
    if (check_square(y, p, b1 >= 2 || !lacks_2p, err) < 0)
        return -1;
    if (lacks_2p)
        raise_to_2p(y, p);
    if (mpz_cmp_ui(y, 1) == 0)
        return error_set(err, ERROR_INPUT,
                         "its residue is 1, as from a base of 2, and can show no factor");
    uint64_t witness = find_witness(y, p, b1);
    if (witness)
        return error_set(err, ERROR_INPUT,
                         "its residue is wrong: no stage 1 to B1 = %" PRIu64
                         " has that value mod the factor %" PRIu64,
                         b1, witness);
    return 0;
}
