/* scripts.h: scripts to test with, and what they should compute. */
#pragma once

#include "gpu/residue/formula.h"

enum { RANDOM_STEPS = 12 };

/* It points into itself, so it must not be copied. */
struct random_script {
    struct script script;
    struct step steps[SCRIPT_FORMULAS][RANDOM_STEPS];
};

/* Has every role and every kind of step, in products of at most `terms`. */
void random_script(struct random_script *made, unsigned seed, unsigned terms);

/* Fails unless so many random calls, on random values, do what GMP makes of the steps. */
void assert_routine_is_right(struct ring *ring, uint64_t exponent, const struct script *script,
                             size_t members, size_t calls);
