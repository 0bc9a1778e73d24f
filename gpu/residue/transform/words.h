/* words.h: a residue mod 2^p - 1 as N signed words of about p / N bits each. */
#pragma once

#include <gmp.h>
#include <stdint.h>

struct layout {
    uint64_t exponent, length; /* p and N */
};

/* The bit at which a word starts: ceil(p word / N). */
static inline uint64_t word_start(struct layout layout, uint64_t word)
{
    return (layout.exponent * word + layout.length - 1) / layout.length;
}

/* N times the amount by which that was rounded up. */
static inline uint64_t word_phase(struct layout layout, uint64_t word)
{
    return word_start(layout, word) * layout.length - layout.exponent * word;
}

/* Balanced digits, each within half its range of zero. 0 <= value < 2^p. */
void words_from_number(int64_t *words, struct layout layout, const mpz_t value);

/* The sum of any words, mod 2^p - 1. */
void words_to_number(mpz_t value, struct layout layout, const int64_t *words);
