/* words.h: a residue mod 2^p - 1 as N signed words of about p / N bits each. */
#pragma once

#include <gmp.h>
#include <stdint.h>

#include "gpu/device/launcher.h"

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

/* That phase in 32 bits, rounded up. */
static inline uint32_t word_fraction(struct layout layout, uint64_t word)
{
    return (uint32_t)(((word_phase(layout, word) << 32) + layout.length - 1) / layout.length);
}

/* The kernels of words.cl. `pack` takes a thread for each strip, and writes so many bytes. */
struct kernel *words_build(struct launcher *launcher, const char *name, struct error *err);
uint64_t words_strips(struct layout layout);
uint64_t words_packed_size(struct layout layout);

/* To make a number of what `pack` wrote, read that into the room and then finish it. The number is
 * the sum of the words, mod 2^p - 1. */
void *words_packed_room(mpz_t value, struct layout layout);
void words_finish_number(mpz_t value, struct layout layout, void *packed);
