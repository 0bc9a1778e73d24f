/* divisor.h: the test that every factor passes, whether it is read or reported. */
#pragma once

#include <gmp.h>
#include <stdbool.h>
#include <stdint.h>

/* Whether a number above 1 divides 2^exponent - 1. */
bool divides_mersenne(const mpz_t divisor, uint64_t exponent);
