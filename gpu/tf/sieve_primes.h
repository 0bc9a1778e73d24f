/* sieve_primes.h: the primes that the classes leave to the sieve, in one table for the process.
 * It grows as far as it is asked about, up to 2^28, and never moves. Any thread may call. */
#pragma once

#include <stdint.h>

enum { SIEVE_FIRST_PRIME = 13 };

/* How many of them are at most `limit`. */
unsigned sieve_primes_count(unsigned limit);

/* The product of 1 - 1/q over those, to four digits. */
double sieve_primes_density(unsigned limit);

/* Ascending, and valid as far as they have been counted. */
const uint32_t *sieve_primes(void);
