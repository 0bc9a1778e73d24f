#include "protocol/divisor.h"

#include <string.h>

#include "protocol/product.h"

bool exponent_is_prime(uint64_t exponent)
{
    mpz_t p;
    mpz_init_set_ui(p, exponent);
    const bool is_prime = mpz_probab_prime_p(p, 24); /* Baillie-PSW, which is exact below 2^64 */
    mpz_clear(p);
    return is_prime;
}

bool exponent_shares_factor(uint64_t exponent)
{
    mpz_t n, power;
    mpz_init_set_ui(n, exponent);
    mpz_init_set_ui(power, 2);
    mpz_powm(power, power, n, n);
    mpz_sub_ui(power, power, 1);
    const bool shares = mpz_gcd_ui(NULL, power, exponent) > 1;
    mpz_clears(n, power, NULL);
    return shares;
}

static bool power_is_one(const mpz_t divisor, uint64_t exponent)
{
    mpz_t power;
    mpz_init_set_ui(power, 2);
    mpz_powm_ui(power, power, exponent, divisor);
    bool is_one = mpz_cmp_ui(power, 1) == 0;
    mpz_clear(power);
    return is_one;
}

bool divides_mersenne(const mpz_t divisor, uint64_t exponent)
{
    if (mpz_cmp_ui(divisor, 1) <= 0)
        return false;
    /* The answer of two runs out of three. */
    bool first = power_is_one(divisor, exponent);
    if (power_is_one(divisor, exponent) == first)
        return first;
    return power_is_one(divisor, exponent);
}

bool factors_next(mpz_t n, const char **list)
{
    const char *end = *list + strspn(*list, "0123456789");
    if (end == *list || (*end && *end != ','))
        return false;
    gmp_sscanf(*list, "%Zd", n);
    *list = *end ? end + 1 : end;
    return true;
}

void factors_product(mpz_t product, const char *list)
{
    mpz_t factor;
    mpz_init(factor);
    mpz_set_ui(product, 1);
    while (factors_next(factor, &list))
        product_checked(product, product, factor);
    mpz_clear(factor);
}

bool factors_hold(const char *list, uint64_t exponent)
{
    mpz_t factor;
    mpz_init(factor);
    bool hold = true;
    while (hold && factors_next(factor, &list))
        hold = mpz_sizeinbase(factor, 2) < exponent && divides_mersenne(factor, exponent);
    mpz_clear(factor);
    return hold && !*list;
}
