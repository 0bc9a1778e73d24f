/* verdict.h: what the last residue of a PRP test says. Here x_k = 3^(2^k) mod M. */
#pragma once

#include "gpu/checked/guard.h"

enum { VERDICT_DIGITS = 512 };

struct verdict {
    bool is_prime;
    char res2048[VERDICT_DIGITS + 1]; /* the reported value mod 2^2048, in hex; empty until known */
};

/* Whether some x_k decides the test. That holds for all but a cofactor of residue type 1 to 4,
 * which has a power of 3 of its own, and so no proof. */
bool verdict_comes_from_squarings(const struct workline *test);

/* The k of that x_k, which is p - 1 or p; and the exponent of that power of 3. */
uint64_t verdict_iteration(const struct workline *test);
void verdict_exponent(mpz_t exponent, const struct workline *test);

/* x is the one or the other. A cofactor's verdict of type 5 uses the device. */
int verdict_reach(struct verdict *verdict, const struct workline *test, const mpz_t x,
                  struct guard *guard, struct error *err);

uint64_t verdict_res64(const struct verdict *verdict);
