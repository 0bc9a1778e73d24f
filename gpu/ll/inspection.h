/* inspection.h: the Jacobi check of a residue of the Lucas-Lehmer test, on the CPU. */
#pragma once

#include "gpu/checked/chain.h"

struct inspection {
    uint64_t p;
    struct mark mark;
    mpz_t next; /* the residue after the mark's */
    bool passed;
    double seconds;
};

/* Starts a task, whose data is an inspection of a copy of the mark. */
struct task *inspection_start(const struct mark *mark, uint64_t p);
void inspection_free(void *data);
