/* sumset.h: the classes that the polynomial covers, as a sum of arithmetic progressions.
 *
 * A stride D is a *wheel* w, which is a product of distinct small primes, times any number of
 * turns. For an odd prime q of w, the odd numbers from 2 - q to q - 2 are the nonzero classes mod
 * q. So take one of them times w/q for each q, and one of the turns counted from their middle. By
 * the Chinese remainder theorem, D/2 and their sum s is each class mod D that is prime to w, once.
 * The sums are symmetric about 0, and are kept here as a = s + reach, which is never negative. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { SUMSET_MAX_PROGRESSIONS = 32 };

/* 0, step, ..., (length - 1) step. */
struct progression {
    uint64_t step;
    unsigned length;
};

struct sumset {
    uint64_t stride;
    size_t size;    /* how many sums there are; it is even */
    uint64_t reach; /* the largest s */

    /* Their lengths are primes, the largest first, and the last is 2. */
    struct progression progressions[SUMSET_MAX_PROGRESSIONS];
    size_t count;
};

/* The wheel is a multiple of 6. */
struct sumset sumset_of(unsigned wheel, unsigned turns);

/* Value k of the polynomial covers the positions (k + 1/2) D + s. These are the first value that
 * the positions above `from` need, and the one after the last that those up to `to` need. */
uint64_t sumset_first_value(const struct sumset *sumset, uint64_t from);
uint64_t sumset_end_value(const struct sumset *sumset, uint64_t to);

/* Once the values before k are in, the positions up to here are covered. */
uint64_t sumset_covered(const struct sumset *sumset, uint64_t k);
