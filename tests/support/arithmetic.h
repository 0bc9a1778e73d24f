/* arithmetic.h: runs statements of an integer field's arithmetic on the test device. */
#pragma once

#include "gpu/residue/transform/field.h"

enum { CASES = 2048, SLOTS = 24 };

/* Each of CASES threads has SLOTS vectors of 16 bytes, `ulong2 v[]`, which it takes from `before`
 * and leaves in `after`. dft_first() is of this radix, and CORE is 4. */
void arithmetic_run(const struct field *field, unsigned radix, const char *statements, void *before,
                    void *after);
