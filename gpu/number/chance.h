/* chance.h: how likely P-1 is to find a factor. */
#pragma once

#include <stdint.h>

/* For 2^p - 1 with no unknown factor below 2^bits. b2 <= b1 means stage 1 alone. */
double pm1_chance(uint64_t p, double bits, uint64_t b1, uint64_t b2);
