/* codelet.h: straight-line OpenCL for a small discrete Fourier transform of any radix. */
#pragma once

#include <stdio.h>

#include "base/error.h"
#include "gpu/residue/transform/shape.h"

enum { MAX_VALUES = MAX_RADIX * MAX_RADIX };

/* Values are numbered, and each is assigned once. */
struct writer {
    FILE *out;
    const struct butterflies *butterflies;
    unsigned values;
    unsigned char sizes[MAX_VALUES]; /* at most how many tight points each is the sum of */
};

/* The parts of a codelet that depend on the field. Here w is the n-th root of unity. */
struct butterflies {
    unsigned (*rotate)(struct writer *writer, unsigned a, unsigned k, unsigned n); /* a w^k */
    void (*butterfly)(struct writer *writer, unsigned *v, unsigned n); /* n is a prime */
    bool has_four;                                                     /* or 4 */
};

extern const struct butterflies complex_butterflies, integer_butterflies, m31_butterflies;

/* For those parts: a new value, taken to be tight; and the transform of any n values, in place. */
PRINTF_LIKE(2) unsigned codelet_emit(struct writer *writer, const char *format, ...);
void codelet_transform(struct writer *writer, unsigned *v, unsigned n);

/* Notes a value's size, and returns the value. */
unsigned codelet_sized(struct writer *writer, unsigned value, unsigned size);

/* a i^quarters, taken to be tight. */
unsigned codelet_times_i(struct writer *writer, unsigned a, unsigned quarters);

struct radices {
    unsigned line[STAGES], outer;
};

/* For each stage, named first, second, third, core and outer, and with w its root of unity, writes
 *     <prefix>dft_<stage>(Z *v)        v[j] = sum of v[i] w^(i j)
 *     <prefix>inverse_<stage>(Z *v)    the same with 1 / w, unscaled
 * and for the core alone
 *     <prefix>core_roots_from(Z *v, Z z)    v[j] = z w^j */
void codelets_write(FILE *out, const struct butterflies *butterflies, const char *prefix,
                    const struct radices *radices);
