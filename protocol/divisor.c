#include "protocol/divisor.h"

#include <string.h>

#include "protocol/product.h"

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
