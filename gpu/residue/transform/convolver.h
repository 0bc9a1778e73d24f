/* convolver.h: convolution.h on a device, for any backend whose multiplicands are pairs of points
 * that multiply as in multiply_points() of kernels/columns.cl. */
#pragma once

#include "gpu/device/launcher.h"
#include "gpu/residue/convolution.h"
#include "gpu/residue/transform/tables.h"

/* How a backend's multiplicands lie. Register r of an allocation starts r register_size bytes into
 * its buffer. Pair f has its points in cell 2 f - f % places, and `places` cells after that. */
struct spectrum {
    const struct field *field;
    bool ptx;            /* the kernel may use NVIDIA's instructions */
    unsigned scale_bits; /* floating-point points are held times 2^-scale_bits */
    size_t pairs, places;
    uint64_t register_size, minor_halves; /* a hybrid's minor halves start at that byte */
};

struct convolver;

/* Pair f has the root w = roots[f % places] roots[places + f / places]. It frees that table.
 * Nothing is built or put on the device until it is needed. */
struct convolver *convolver_new(struct launcher *launcher, const struct spectrum *spectrum,
                                struct table roots);

/* Freeing NULL does nothing. */
void convolver_free(struct convolver *convolver);

int convolver_run(struct convolver *convolver, const struct convolution *convolution,
                  struct error *err);

/* Returns 1 if a table that has been used since the last call has changed by itself, otherwise 0;
 * or -1. It waits for the device, if there is any such table. NULL has none. */
int convolver_audit(struct convolver *convolver, struct error *err);
