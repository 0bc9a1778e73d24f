/* hybrid.h: what the fields share whose points have two halves; see kernels/hybrid.cl.
 * Each entry of their tables is the integer field's, followed by 8 bytes for the minor half. */
#pragma once

#include "gpu/residue/transform/codelet.h"

enum { HYBRID_ENTRY_SIZE = 24, HYBRID_CARRY_BITS = 56 };

/* Writes the arithmetic of both halves and of the whole. The minor half's sources end in NULL. */
void hybrid_write(FILE *out, const char *const *minor_sources,
                  const struct butterflies *minor_butterflies, const struct radices *radices);
