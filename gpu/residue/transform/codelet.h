/* codelet.h: straight-line OpenCL for a small discrete Fourier transform of any radix. */
#pragma once

#include <stdio.h>

#include "gpu/residue/transform/shape.h"

/* With w the radix-th root of unity, writes
 *     dft_<name>(Z *v)           v[j] = sum of v[i] w^(i j)
 *     inverse_<name>(Z *v)       the same with 1 / w, unscaled
 *     turns_<name>(Z *v, Z z)    v[j] = z w^j */
void codelet_write(FILE *out, const char *name, unsigned radix);
