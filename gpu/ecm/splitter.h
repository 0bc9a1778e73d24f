/* splitter.h: ECM on the host, for a composite whose primes all came out of the same curves. */
#pragma once

#include <gmp.h>
#include <stdbool.h>

/* As parts_split takes it; `exponent` points to the uint64_t p of the 2^p - 1 that n divides.
 * A prime of 20 digits takes it seconds, and it gives up after about a minute. */
bool splitter_find(mpz_t divisor, const mpz_t n, const void *exponent);
