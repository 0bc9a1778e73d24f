/* product.h: products on the host that no later check would cover.
 * A product is compared with its operands mod a prime of one word, which finds any flipped bit and
 * all but 2^-61 of other faults, in time that is linear in its length. */
#pragma once

#include <gmp.h>
#include <stdint.h>

/* A number mod that prime, and the same of a b + c from those of a, b and c. */
uint64_t product_digest(const mpz_t number);
uint64_t product_digest_of(uint64_t a, uint64_t b, uint64_t c);

/* x = a b, computed again until it is right. x may be an operand. */
void product_checked(mpz_t x, const mpz_t a, const mpz_t b);

/* For a loop that computes something again after a wrong answer: logs the fault, and aborts if it
 * has come so many `times` in a row that nothing the processor does can be trusted. */
void product_note_fault(const char *what, unsigned times);
