#include "gpu/tf/range.h"

void wide_to_mpz(mpz_t to, uint128_t from)
{
    mpz_import(to, 1, -1, sizeof from, 0, 0, &from);
}

uint128_t wide_from_mpz(const mpz_t from)
{
    return (uint128_t)mpz_getlimbn(from, 1) << 64 | mpz_getlimbn(from, 0);
}

uint128_t wide_from_text(const char *digits)
{
    mpz_t number;
    mpz_init_set_str(number, digits, 10);
    uint128_t wide = wide_from_mpz(number);
    mpz_clear(number);
    return wide;
}

/* The least k >= 1 whose candidate is above 2^bits. */
static uint128_t first_k_above(uint64_t exponent, unsigned bits)
{
    return (((uint128_t)1 << bits) - 1) / (2 * exponent) + 1;
}

struct tf_range tf_level(uint64_t exponent, unsigned bits)
{
    return (struct tf_range){exponent, bits, first_k_above(exponent, bits - 1),
                             first_k_above(exponent, bits), .done_modulus = TF_CLASSES};
}

struct tf_range tf_neighbourhood(uint64_t exponent, uint128_t f, uint64_t reach)
{
    unsigned bits = 1;
    while (f >> bits)
        bits++;
    struct tf_range range = tf_level(exponent, bits);
    uint128_t k = f / (2 * exponent);
    if (k - range.first_k > reach)
        range.first_k = k - reach;
    if (range.end_k - k > reach)
        range.end_k = k + reach + 1;
    return range;
}

uint64_t tf_stride(uint64_t exponent)
{
    return 2 * exponent * TF_CLASSES;
}

static uint128_t k_at(const struct tf_range *range, struct tf_place place)
{
    unsigned first_class = range->first_k % TF_CLASSES;
    return range->first_k + (place.class + TF_CLASSES - first_class) % TF_CLASSES +
           place.index * TF_CLASSES;
}

uint128_t tf_candidate(const struct tf_range *range, struct tf_place place)
{
    return 2 * k_at(range, place) * range->exponent + 1;
}

uint128_t tf_class_length(const struct tf_range *range)
{
    return (range->end_k - range->first_k + TF_CLASSES - 1) / TF_CLASSES;
}

static bool is_open(const struct tf_range *range, unsigned class)
{
    uint64_t f = 2 * range->exponent * class + 1;
    return (f % 8 == 1 || f % 8 == 7) && f % 3 && f % 5 && f % 7 && f % 11 &&
           class % range->done_modulus >= range->done_count;
}

uint128_t tf_seek(const struct tf_range *range, struct tf_place *place)
{
    for (; place->class < TF_CLASSES; *place = (struct tf_place){place->class + 1}) {
        uint128_t k = is_open(range, place->class) ? k_at(range, *place) : range->end_k;
        if (k < range->end_k)
            return (range->end_k - k + TF_CLASSES - 1) / TF_CLASSES;
    }
    return 0;
}

double tf_remaining(const struct tf_range *range, struct tf_place place)
{
    double sum = 0;
    for (uint128_t count; (count = tf_seek(range, &place)); place.index += count)
        sum += (double)count;
    return sum;
}
