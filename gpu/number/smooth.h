/* smooth.h: the numbers that stage 1 of P-1 raises to, and that of ECM multiplies by. */
#pragma once

#include <gmp.h>
#include <stdint.h>

/* e = first lcm(1, ..., to) / lcm(1, ..., from), checked by its digest. */
void smooth_multiplier(mpz_t e, uint64_t first, uint64_t from, uint64_t to);
