/* chance.h: how likely P-1 and ECM are to find a factor. */
#pragma once

#include <stdint.h>

/* For 2^p - 1 with no unknown factor below 2^bits. b2 <= b1 means stage 1 alone. */
double pm1_chance(uint64_t p, double bits, uint64_t b1, uint64_t b2);

/* That one curve finds a given factor of the size that this B1 suits best, such as 25 digits for
 * 50,000. It is for comparing values of B2. */
double ecm_chance(uint64_t b1, uint64_t b2);
