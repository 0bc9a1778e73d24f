/* range.h: the candidates f = 2kp + 1 for a factor of 2^p - 1, in the order they are tried.
 *
 * The class of f is k mod 4620. Classes go in ascending order, and those whose f are 3 or 5 mod 8,
 * or multiples of 3, 5, 7 or 11, are left out: they hold no proper factor. */
#pragma once

#include <gmp.h>
#include <stdbool.h>
#include <stdint.h>

#define TF_MAX_EXPONENT 10000000000

enum { TF_MAX_BITS = 95, TF_CLASSES = 4620 };

typedef unsigned __int128 uint128_t;

void wide_to_mpz(mpz_t to, uint128_t from);
uint128_t wide_from_mpz(const mpz_t from);
uint128_t wide_from_text(const char *digits);
unsigned wide_bit_length(uint128_t n); /* of n > 0 */

/* first_k <= k < end_k, all with 2^(bits - 1) < f < 2^bits. */
struct tf_range {
    uint64_t exponent;
    unsigned bits;
    uint128_t first_k, end_k;
    /* Class c is done already if c mod done_modulus < done_count. */
    unsigned done_modulus, done_count;
};

/* Everything before candidate `index` of class `class` is done. */
struct tf_cursor {
    unsigned class;
    uint128_t index;
};

/* The whole level. */
struct tf_range tf_level(uint64_t exponent, unsigned bits);

/* The part of the level of the candidate f whose k is within `reach` of its own. */
struct tf_range tf_neighbourhood(uint64_t exponent, uint128_t f, uint64_t reach);

/* From one candidate of a class to the next. */
uint64_t tf_stride(uint64_t exponent);

uint128_t tf_candidate(const struct tf_range *range, struct tf_cursor cursor);

/* How many candidates the longest class has. */
uint128_t tf_class_length(const struct tf_range *range);

/* Moves the cursor on to the first candidate at or after it, and returns how many its class has
 * from there. At the end of the range that is 0, and the class is TF_CLASSES. */
uint128_t tf_seek(const struct tf_range *range, struct tf_cursor *cursor);

/* How many candidates there are from this cursor on. */
double tf_remaining(const struct tf_range *range, struct tf_cursor cursor);
