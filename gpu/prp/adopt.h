/* adopt.h: takes over a PRP test that gpuowl or PRPLL began. */
#pragma once

#include "gpu/checked/course.h"

/* The value is x_0 x_L x_2L ... x_(k-L), for L = `block` and k = `iteration`; `res64` is x_k's. */
int adopt_checkpoint(int dir, const struct workline *line, const struct work_adoption *saved,
                     struct error *err);

/* When the job first opens, it takes the highest power for which it has all the residues. */
int adopt_proof_residue(int dir, const struct workline *line, const struct work_adoption *saved,
                        struct error *err);

/* For the PRP job. If the snapshot was adopted, turns the product in its mark into x_k,
 * on the device, and returns 1; otherwise returns 0. */
int adopt_recover(const struct snapshot *snapshot, struct mark *mark, struct guard *guard,
                  struct error *err);
