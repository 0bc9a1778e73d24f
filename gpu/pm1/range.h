/* range.h: the primes of stage 2, and the order in which it covers them.
 *
 * Whatever covers a number covers its divisors. So a prime q is covered at its *position*: the
 * highest q m^e that does not pass the end of the range, where the *multiplier* m is a small prime.
 * A scheme must cover the numbers that have no prime up to 19 but m. So the order is the same for
 * every scheme, and one number says how far stage 2 has come: all positions up to it are covered.
 * The primes up to 19, of which strides are made, have no position: each scan begins with them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { LAST_STRIDE_PRIME = 19, USUAL_MULTIPLIER = 13 };

/* The primes in (start, end]. */
struct prime_range {
    uint64_t start, end;
    unsigned multiplier;
};

/* The lowest multiplier that does not divide n: 11, 13, 17, 19 or 23. */
unsigned range_multiplier_beside(uint64_t n);
bool range_is_multiplier(uint64_t n);

/* All positions lie in (range_origin, end]. */
uint64_t range_origin(const struct prime_range *range);

/* Visits the positions in (from, to], in no particular order; range_origin <= from. */
void range_visit(const struct prime_range *range, uint64_t from, uint64_t to,
                 void (*visit)(void *context, uint64_t position), void *context);

/* About how many those are. */
double range_count(const struct prime_range *range, uint64_t from, uint64_t to);

/* The B2 that holds once the positions up to `done` are covered: no prime up to it is left. */
uint64_t range_bound(const struct prime_range *range, uint64_t done);
