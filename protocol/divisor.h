/* divisor.h: the test that every factor passes, whether it is read or reported, and lists of
 * factors: decimal numbers with commas between them. */
#pragma once

#include <gmp.h>
#include <stdbool.h>
#include <stdint.h>

bool exponent_is_prime(uint64_t exponent);

/* Whether n > 1 has a factor in common with 2^n - 1, whose square then divides that. No prime has.
 */
bool exponent_shares_factor(uint64_t exponent);

/* Whether the number is above 1 and divides 2^exponent - 1. One wrong product cannot sway it. */
bool divides_mersenne(const mpz_t divisor, uint64_t exponent);

/* Reads the first number of a list, and moves past it. False at the end, or if it is no number. */
bool factors_next(mpz_t n, const char **list);

/* 1 for an empty list. */
void factors_product(mpz_t product, const char *list);

/* Whether the text is a list of divisors of 2^exponent - 1, all below it. It may be empty. */
bool factors_hold(const char *list, uint64_t exponent);
