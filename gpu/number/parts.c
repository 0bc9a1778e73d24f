#include "gpu/number/parts.h"

#include <stdlib.h>
#include <string.h>

#include "gpu/residue/mersenne.h"
#include "protocol/divisor.h"

/* n = n / divisor, unless a fault has made that no divisor above 1. */
static bool divide_out(mpz_t n, const mpz_t divisor)
{
    if (mpz_cmp_ui(divisor, 1) <= 0 || !mpz_divisible_p(n, divisor))
        return false;
    mpz_divexact(n, n, divisor);
    return true;
}

void parts_of_gcd(struct parts *parts, const mpz_t value, const struct workline *line)
{
    mpz_t common, number;
    mpz_inits(common, number, NULL);
    mersenne_number(number, line->exponent);
    mpz_gcd(common, value, number);

    factors_product(number, workline_known_factors(line));
    mpz_gcd(number, number, common);
    divide_out(common, number);
    parts->count = 0;
    if (divides_mersenne(common, line->exponent))
        mpz_init_set(parts->part[parts->count++], common);
    mpz_clears(common, number, NULL);
}

void parts_clear(struct parts *parts)
{
    while (parts->count > 0)
        mpz_clear(parts->part[--parts->count]);
}

bool parts_cut(struct parts *parts, size_t i, const mpz_t divisor)
{
    if (parts->count == PARTS_MAX || mpz_cmp(divisor, parts->part[i]) == 0)
        return false;
    if (!divide_out(parts->part[i], divisor))
        return false;
    mpz_init_set(parts->part[parts->count++], divisor);
    return true;
}

void parts_split(struct parts *parts, bool (*find)(mpz_t divisor, const mpz_t n, const void *data),
                 const void *data)
{
    mpz_t divisor;
    mpz_init(divisor);
    for (size_t i = 0; i < parts->count; i++) {
        while (!mpz_probab_prime_p(parts->part[i], 25) && find(divisor, parts->part[i], data))
            if (!parts_cut(parts, i, divisor))
                break;
    }
    mpz_clear(divisor);
}

static int compare_numbers(const void *a, const void *b)
{
    return mpz_cmp(a, b);
}

void parts_sort(struct parts *parts)
{
    qsort(parts->part, parts->count, sizeof *parts->part, compare_numbers);
}

void parts_list(char factors[RESULT_FACTORS_MAX], const mpz_t part, uint64_t exponent)
{
    const size_t length = strlen(factors);
    gmp_snprintf(factors + length, RESULT_FACTORS_MAX - length, "%s%Zd", length ? "," : "", part);
    if (!factors_hold(factors, exponent))
        factors[length] = '\0';
}
