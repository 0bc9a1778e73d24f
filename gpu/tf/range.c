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

unsigned wide_bit_length(uint128_t n)
{
    unsigned bits = 1;
    while (n >>= 1)
        bits++;
    return bits;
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
    struct tf_range range = tf_level(exponent, wide_bit_length(f));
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

static uint128_t k_at(const struct tf_range *range, struct tf_cursor cursor)
{
    unsigned first_class = range->first_k % TF_CLASSES;
    return range->first_k + (cursor.class + TF_CLASSES - first_class) % TF_CLASSES +
           cursor.index * TF_CLASSES;
}

uint128_t tf_candidate(const struct tf_range *range, struct tf_cursor cursor)
{
    return 2 * k_at(range, cursor) * range->exponent + 1;
}

uint128_t tf_class_length(const struct tf_range *range)
{
    return (range->end_k - range->first_k + TF_CLASSES - 1) / TF_CLASSES;
}

static bool is_open(const struct tf_range *range, unsigned class)
{
    const uint64_t f = 2 * range->exponent * class + 1;
    const bool two_is_square = f % 8 == 1 || f % 8 == 7;
    const bool may_be_prime = f % 3 && f % 5 && f % 7 && f % 11;
    const bool is_done = class % range->done_modulus < range->done_count;
    return two_is_square && may_be_prime && !is_done;
}

uint128_t tf_seek(const struct tf_range *range, struct tf_cursor *cursor)
{
    for (; cursor->class < TF_CLASSES; *cursor = (struct tf_cursor){cursor->class + 1}) {
        if (!is_open(range, cursor->class))
            continue;
        const uint128_t k = k_at(range, *cursor);
        if (k < range->end_k)
            return (range->end_k - k + TF_CLASSES - 1) / TF_CLASSES;
    }
    return 0;
}

double tf_remaining(const struct tf_range *range, struct tf_cursor cursor)
{
    double sum = 0;
    for (uint128_t count; (count = tf_seek(range, &cursor)); cursor.index += count)
        sum += (double)count;
    return sum;
}
