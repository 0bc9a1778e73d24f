/* digits.h: between a number and the words of a small residue, on the host. */
#pragma once

#include "gpu/residue/transform/words.h"

/* For 0 <= value < 2^p. The words have at most 30 bits, and are not negative. */
void digits_from_number(int32_t *words, struct layout layout, const mpz_t value);

/* The sum of any signed words, in [0, M). */
void digits_to_number(mpz_t value, struct layout layout, const int32_t *words);
