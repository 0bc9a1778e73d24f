/* primes.h: the primes of an interval, in ascending order, from primesieve. */
#pragma once

#include <stdint.h>

struct primes;

/* Those in (after, last]. Memory grows as the square root of `last`: 50 MB at 10^16. */
struct primes *primes_open(uint64_t after, uint64_t last);

/* Returns 0 when none is left. */
uint64_t primes_next(struct primes *primes);

void primes_close(struct primes *primes);

/* About how many primes lie in (after, last]: the logarithmic integral. */
double primes_estimate(double after, double last);
