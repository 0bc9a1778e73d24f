/* suyama.h: the curve that a sigma names in Suyama's family, whose orders are multiples of 12. */
#pragma once

#include <gmp.h>
#include <stdint.h>

/* It is B y^2 = x^3 + A x^2 + x with (A + 2) / 4 = a24 / c24, and starts at (x : z). All four are
 * whole numbers of at most some 520 bits. */
void suyama_curve(mpz_t x, mpz_t z, mpz_t a24, mpz_t c24, uint64_t sigma);
