/* mersenne.h: arithmetic mod M = 2^p - 1 on the host. */
#pragma once

#include <gmp.h>
#include <stdbool.h>
#include <stdint.h>

/* m = M. */
void mersenne_number(mpz_t m, uint64_t p);

/* x = x mod M, in [0, M), for any x. Linear time for a product of two residues. */
void mersenne_reduce(mpz_t x, uint64_t p);

/* x = x 2^bits mod M. */
void mersenne_shift(mpz_t x, uint64_t bits, uint64_t p);

/* The low 64 bits of x / 2^shift mod M, for 0 <= x < M and p >= 64. It takes no time to speak of.
 */
uint64_t mersenne_res64_unshifted(const mpz_t x, uint64_t shift, uint64_t p);

/* The t for which (2^shift)^(2^squarings) = 2^t mod M: what becomes of a residue's shift. */
uint64_t mersenne_shift_after(uint64_t shift, uint64_t squarings, uint64_t p);

/* True if x = small mod M. */
bool mersenne_is_congruent(const mpz_t x, long small, uint64_t p);
