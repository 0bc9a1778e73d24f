#include "gpu/tf/factors.h"

#include <string.h>

#include "base/memory.h"
#include "protocol/divisor.h"

bool wide_is_prime(uint128_t n)
{
    mpz_t number;
    mpz_init(number);
    wide_to_mpz(number, n);
    bool is_prime = mpz_probab_prime_p(number, 30);
    mpz_clear(number);
    return is_prime;
}

uint128_t wide_power_of_two(int64_t power, uint128_t f)
{
    mpz_t x, exponent, modulus;
    mpz_init_set_ui(x, 2);
    mpz_init_set_si(exponent, power);
    mpz_init(modulus);
    wide_to_mpz(modulus, f);
    mpz_powm(x, x, exponent, modulus);
    uint128_t result = wide_from_mpz(x);
    mpz_clears(x, exponent, modulus, NULL);
    return result;
}

bool tf_divides(uint64_t exponent, uint128_t f)
{
    mpz_t number;
    mpz_init(number);
    wide_to_mpz(number, f);
    bool divides = divides_mersenne(number, exponent);
    mpz_clear(number);
    return divides;
}

/* A proper divisor of a composite divisor of 2^p - 1, by Pollard's rho. As 2p divides q - 1 for
 * each prime q in it, x^2p + c cycles in about sqrt(q / 2p) steps. */
static uint128_t split(uint64_t exponent, uint128_t composite)
{
    mpz_t n, slow, fast, divisor;
    mpz_inits(n, slow, fast, divisor, NULL);
    wide_to_mpz(n, composite);
    mpz_set(divisor, n);
    for (unsigned c = 1; mpz_cmp(divisor, n) == 0; c++) {
        mpz_set_ui(fast, c + 2);
        mpz_set_ui(divisor, 1);
        for (uint64_t step = 1; mpz_cmp_ui(divisor, 1) == 0; step++) {
            if ((step & (step - 1)) == 0)
                mpz_set(slow, fast);
            mpz_powm_ui(fast, fast, 2 * exponent, n);
            mpz_add_ui(fast, fast, c);
            mpz_sub(divisor, fast, slow);
            mpz_gcd(divisor, divisor, n);
        }
    }
    uint128_t result = wide_from_mpz(divisor);
    mpz_clears(n, slow, fast, divisor, NULL);
    return result;
}

/* A known factor may itself be a product. */
static bool is_known(const struct workline *line, uint128_t prime)
{
    mpz_t known, q;
    mpz_inits(known, q, NULL);
    wide_to_mpz(q, prime);
    bool found = false;
    for (const char *list = workline_known_factors(line); !found && factors_next(known, &list);)
        found = mpz_divisible_p(known, q);
    mpz_clears(known, q, NULL);
    return found;
}

static bool is_wanted(const struct workline *line, uint128_t prime)
{
    const unsigned bits = wide_bit_length(prime);
    const bool is_in_range = line->bit_lo < bits && bits <= line->bit_hi;
    const bool is_mersenne = (prime & (prime + 1)) == 0;
    return is_in_range && !is_mersenne && !is_known(line, prime);
}

int tf_factors_add(struct tf_factors *factors, const struct workline *line, uint128_t divisor,
                   struct error *err)
{
    if (!wide_is_prime(divisor)) {
        uint128_t part = split(line->exponent, divisor);
        if (tf_factors_add(factors, line, part, err) < 0)
            return -1;
        return tf_factors_add(factors, line, divisor / part, err);
    }

    uint128_t *at = factors->primes, *end = at + factors->count;
    while (at < end && *at < divisor)
        at++;
    if (!is_wanted(line, divisor) || (at < end && *at == divisor))
        return 0;
    if (factors->count == COUNT_OF(factors->primes))
        return error_set(err, ERROR_INPUT, "the range has more factors than a result can hold");
    memmove(at + 1, at, (end - at) * sizeof *at);
    *at = divisor;
    factors->count++;
    return 0;
}

int tf_factors_add_list(struct tf_factors *factors, const struct workline *line, const char *list,
                        struct error *err)
{
    mpz_t number;
    mpz_init(number);
    int rc = 0;
    while (rc == 0 && *list) {
        const char *text = list;
        const bool fits = factors_next(number, &list) && mpz_sizeinbase(number, 2) <= TF_MAX_BITS;
        if (fits && divides_mersenne(number, line->exponent))
            rc = tf_factors_add(factors, line, wide_from_mpz(number), err);
        else
            rc = error_set(err, ERROR_DAMAGED, "%.*s is not a factor", (int)strcspn(text, ","),
                           text);
    }
    mpz_clear(number);
    return rc;
}

void tf_factors_format(const struct tf_factors *factors, char list[RESULT_FACTORS_MAX])
{
    mpz_t prime;
    mpz_init(prime);
    *list = '\0';
    for (unsigned i = 0; i < factors->count; i++) {
        wide_to_mpz(prime, factors->primes[i]);
        list += gmp_sprintf(list, "%s%Zd", i ? "," : "", prime);
    }
    mpz_clear(prime);
}
