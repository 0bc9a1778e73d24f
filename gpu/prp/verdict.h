/* verdict.h: what the last residue of a PRP test says. Here x_k = 3^(2^k) mod M. */
#pragma once

#include "gpu/checked/guard.h"

enum { VERDICT_DIGITS = 512 };

struct verdict {
    bool is_prime;
    char res2048[VERDICT_DIGITS + 1]; /* the reported value mod 2^2048, in hex; empty until known */
};

/* The k of the x_k that decides a test of this residue type: p - 1 or p. */
uint64_t verdict_iteration(const struct workline *test);

/* A cofactor's verdict uses the device. */
int verdict_reach(struct verdict *verdict, const struct workline *test, const mpz_t x,
                  struct guard *guard, struct error *err);

uint64_t verdict_res64(const struct verdict *verdict);
