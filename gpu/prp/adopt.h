/* adopt.h: takes over a test that gpuowl or PRPLL began, by writing its state into a job's folder.
 *
 * Each checkpoint written makes the one before it the older generation, so write the newest last.
 * The test goes on unshifted, as it began. Values that cannot be right are ERROR_INPUT. */
#pragma once

#include "gpu/checked/course.h"

/* `product` is x_0 x_L x_2L ... x_(k-L), for L = `block` and k = `iteration`; `res64` is x_k's. */
int adopt_prp(int dir, uint64_t p, uint64_t iteration, uint64_t block, uint64_t res64,
              unsigned gerbicz_errors, const mpz_t product, struct error *err);

int adopt_ll(int dir, uint64_t p, uint64_t iteration, const mpz_t s, struct error *err);

/* When the job first opens, it takes the highest power for which it has all the residues. */
int adopt_proof_residue(int dir, uint64_t p, uint64_t iteration, const mpz_t x, struct error *err);

/* For the PRP job. If the snapshot came from adopt_prp, turns the product in its mark into x_k,
 * on the device, and returns 1; otherwise returns 0. */
int adopt_recover(const struct snapshot *snapshot, struct mark *mark, struct guard *guard,
                  struct error *err);
