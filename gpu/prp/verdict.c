#include "gpu/prp/verdict.h"

#include <stdlib.h>
#include <string.h>

#include "gpu/checked/power.h"
#include "gpu/residue/mersenne.h"
#include "protocol/divisor.h"
#include "protocol/product.h"

enum { COFACTOR_TYPE = 5 };

/* With N the number tested, a type reports 3^(N + 1) / divisor mod N, or if `halved`
 * 3^((N + 1) / 2) / divisor. For a prime, the first power is 9 and the second is 3 or -3. */
static const struct residue_type {
    bool halved;
    unsigned divisor;
} types[] = {
    [1] = {false, 9}, [2] = {true, 3}, [3] = {false, 1}, [4] = {true, 1}, [5] = {false, 9}};

bool verdict_comes_from_squarings(const struct workline *test)
{
    return !*workline_known_factors(test) || test->residue_type == COFACTOR_TYPE;
}

uint64_t verdict_iteration(const struct workline *test)
{
    return test->exponent - types[test->residue_type].halved;
}

/* quotient = n / divisor, rounded down, and n = what remains. */
static void divide_checked(mpz_t quotient, mpz_t n, const mpz_t divisor)
{
    mpz_t rest;
    mpz_init(rest);
    for (unsigned tries = 1;; tries++) {
        mpz_fdiv_qr(quotient, rest, n, divisor);
        if (product_digest(n) == product_digest_of(product_digest(quotient),
                                                   product_digest(divisor), product_digest(rest)))
            break;
        product_note_fault("a quotient", tries);
    }
    mpz_swap(n, rest);
    mpz_clear(rest);
}

/* N: the cofactor where that has a power of its own, and otherwise M. */
static void find_modulus(mpz_t modulus, const struct workline *test)
{
    mpz_t m, known;
    mpz_inits(m, known, NULL);
    mersenne_number(m, test->exponent);
    factors_product(known, verdict_comes_from_squarings(test) ? "" : workline_known_factors(test));
    divide_checked(modulus, m, known);
    mpz_clears(m, known, NULL);
}

void verdict_exponent(mpz_t exponent, const struct workline *test)
{
    find_modulus(exponent, test);
    mpz_add_ui(exponent, exponent, 1);
    mpz_fdiv_q_2exp(exponent, exponent, types[test->residue_type].halved);
}

/* With M = F C, a prime C has x_p = 3^(F C + 1) = 3^(F + 1) mod C, which is to say that
 * F (x_p - 3^(F + 1)) = 0 mod M. */
static int is_cofactor_prime(const struct workline *test, const mpz_t x, struct guard *guard,
                             struct error *err)
{
    mpz_t known, three, value;
    mpz_inits(known, value, NULL);
    mpz_init_set_ui(three, 3);
    factors_product(known, workline_known_factors(test));
    int rc = -1;
    if (power_times(guard, value, three, known, three, err) > 0) {
        mpz_sub(value, x, value);
        product_checked(value, value, known);
        rc = mersenne_is_congruent(value, 0, test->exponent);
    }
    mpz_clears(known, three, value, NULL);
    return rc;
}

/* For 0 <= power < modulus. */
static bool is_power_of_prime(const mpz_t power, const mpz_t modulus, bool halved)
{
    mpz_t excess;
    mpz_init(excess);
    mpz_sub_ui(excess, power, halved ? 3 : 9);
    bool is_prime = mpz_divisible_p(excess, modulus);
    mpz_add_ui(excess, power, 3);
    if (halved && mpz_cmp(excess, modulus) == 0)
        is_prime = true;
    mpz_clear(excess);
    return is_prime;
}

static void write_value(struct verdict *verdict, mpz_t power, const mpz_t modulus, unsigned divisor)
{
    /* 3 does not divide M, for an odd p. */
    while (!mpz_divisible_ui_p(power, divisor))
        mpz_add(power, power, modulus);
    mpz_t value, by;
    mpz_init(value);
    mpz_init_set_ui(by, divisor);
    divide_checked(value, power, by);
    mpz_fdiv_r_2exp(value, value, 4 * VERDICT_DIGITS);
    gmp_snprintf(verdict->res2048, sizeof verdict->res2048, "%0*ZX", VERDICT_DIGITS, value);
    mpz_clears(value, by, NULL);
}

int verdict_reach(struct verdict *verdict, const struct workline *test, const mpz_t x,
                  struct guard *guard, struct error *err)
{
    const struct residue_type *type = &types[test->residue_type];
    mpz_t modulus, power, quotient;
    mpz_inits(modulus, quotient, NULL);
    mpz_init_set(power, x);
    find_modulus(modulus, test);
    divide_checked(quotient, power, modulus);

    int is_prime = 0;
    if (test->residue_type == COFACTOR_TYPE)
        is_prime = is_cofactor_prime(test, x, guard, err);
    else
        is_prime = is_power_of_prime(power, modulus, type->halved);
    if (is_prime >= 0) {
        verdict->is_prime = is_prime;
        write_value(verdict, power, modulus, type->divisor);
    }
    mpz_clears(modulus, power, quotient, NULL);
    return is_prime < 0 ? -1 : 0;
}

uint64_t verdict_res64(const struct verdict *verdict)
{
    return strtoull(verdict->res2048 + VERDICT_DIGITS - 16, NULL, 16);
}
