#include "gpu/prp/verdict.h"

#include <stdlib.h>
#include <string.h>

#include "gpu/checked/power.h"
#include "gpu/residue/mersenne.h"
#include "protocol/divisor.h"

/* A type reports x_(p - early) / divisor. For a prime, x_p = 9 and x_(p-1) = 3 or -3. */
static const struct {
    unsigned early, divisor;
} types[] = {[1] = {0, 9}, [2] = {1, 3}, [3] = {0, 1}, [4] = {1, 1}, [5] = {0, 9}};

uint64_t verdict_iteration(const struct workline *test)
{
    return test->exponent - types[test->residue_type].early;
}

/* With M = F C, a prime C has x_p = 3^(F C + 1) = 3^(F + 1) mod C, which is to say that
 * F (x_p - 3^(F + 1)) = 0 mod M. */
static int is_cofactor_prime(const struct workline *test, const mpz_t x, struct guard *guard,
                             struct error *err)
{
    mpz_t product, three, value;
    mpz_inits(product, value, NULL);
    mpz_init_set_ui(three, 3);
    factors_product(product, workline_known_factors(test));
    int rc = -1;
    if (power_times(guard, value, three, product, three, err) > 0) {
        mpz_sub(value, x, value);
        mpz_mul(value, value, product);
        rc = mersenne_is_congruent(value, 0, test->exponent);
    }
    mpz_clears(product, three, value, NULL);
    return rc;
}

static void report_value(struct verdict *verdict, const mpz_t x, unsigned divisor, uint64_t p)
{
    mpz_t value, m;
    mpz_init_set(value, x);
    mpz_init(m);
    mersenne_number(m, p);

    /* 3 does not divide M, for an odd p. */
    while (!mpz_divisible_ui_p(value, divisor))
        mpz_add(value, value, m);
    mpz_divexact_ui(value, value, divisor);
    mpz_fdiv_r_2exp(value, value, 4 * VERDICT_DIGITS);
    gmp_snprintf(verdict->res2048, sizeof verdict->res2048, "%0*ZX", VERDICT_DIGITS, value);
    mpz_clears(value, m, NULL);
}

int verdict_reach(struct verdict *verdict, const struct workline *test, const mpz_t x,
                  struct guard *guard, struct error *err)
{
    uint64_t p = test->exponent;
    int is_prime = 0;
    if (*workline_known_factors(test))
        is_prime = is_cofactor_prime(test, x, guard, err);
    else if (types[test->residue_type].early)
        is_prime = mersenne_is_congruent(x, 3, p) || mersenne_is_congruent(x, -3, p);
    else
        is_prime = mersenne_is_congruent(x, 9, p);
    if (is_prime < 0)
        return -1;
    verdict->is_prime = is_prime;
    report_value(verdict, x, types[test->residue_type].divisor, p);
    return 0;
}

uint64_t verdict_res64(const struct verdict *verdict)
{
    return strtoull(verdict->res2048 + VERDICT_DIGITS - 16, NULL, 16);
}
