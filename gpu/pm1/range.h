/* range.h: the primes of stage 2, and the order in which it covers them.
 *
 * Whatever covers a number covers its divisors. So a prime q is covered at its *position*: the
 * highest q 13^e that does not pass the end of the range. No stride is a multiple of 13, so the
 * order is the same for every scheme, and one number says how far stage 2 has come: all positions
 * up to it are covered. The primes below 13, of which strides are made, have no position. Raising
 * the base to their product covers them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { STRIDE_PRIMES = 2 * 3 * 5 * 7 * 11, STRIDE_MAX = 4620 };

/* The primes in (start, end]. */
struct prime_range {
    uint64_t start, end;
};

/* All positions lie in (range_origin, end]. */
uint64_t range_origin(const struct prime_range *range);

/* Visits the positions in (from, to], in no particular order; range_origin <= from. */
void range_visit(const struct prime_range *range, uint64_t from, uint64_t to,
                 void (*visit)(void *context, uint64_t position), void *context);

/* About how many those are. */
double range_count(const struct prime_range *range, uint64_t from, uint64_t to);

/* The B2 that holds once the positions up to `done` are covered: no prime up to it is left. */
uint64_t range_bound(const struct prime_range *range, uint64_t done);

/* The next stride above this one, or 0. Strides are multiples of 6 with no prime above 11. */
unsigned stride_after(unsigned stride);

/* Whether a position can be n mod the stride, and for how many n that holds. */
bool stride_admits(unsigned stride, unsigned n);
unsigned stride_classes(unsigned stride);
