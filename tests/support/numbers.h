/* numbers.h: seeded residues on the host, to put in batches and to compare them with. */
#pragma once

#include "gpu/residue/batch.h"

struct numbers {
    mpz_t *at;
    size_t count;
};

/* Zeros; and dense residues mod 2^p - 1, the same on every run. */
struct numbers numbers_new(size_t count);
struct numbers numbers_random(size_t count, uint64_t p);
void numbers_free(struct numbers numbers);

/* A new batch that holds them, as residues or as multiplicands. */
struct batch numbers_as_residues(struct ring *ring, struct numbers numbers);
struct batch numbers_as_multiplicands(struct ring *ring, struct numbers numbers);

/* Fails unless the members of x are those residues. */
void assert_batch_holds(struct batch x, mpz_t *expected);
