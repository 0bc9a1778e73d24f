/* known_answer.h: tries a new ring's kernels against GMP, before it has any registers. */
#pragma once

#include "gpu/residue/backend.h"

int known_answer_check(struct ring *ring, size_t members, struct error *err);
