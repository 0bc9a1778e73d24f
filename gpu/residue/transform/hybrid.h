/* hybrid.h: what the fields share whose points have two halves; see kernels/hybrid.cl.
 * Each entry of their tables is the integer field's, followed by 8 bytes for each minor field. */
#pragma once

#include "gpu/residue/transform/codelet.h"

enum { MAJOR_ENTRY_SIZE = 16, MINOR_ENTRY_SIZE = 8 };

/* Of the fields with one minor field. */
enum { HYBRID_ENTRY_SIZE = MAJOR_ENTRY_SIZE + MINOR_ENTRY_SIZE, HYBRID_CARRY_BITS = 56 };

/* This scale keeps a product's sums far inside FP32's range, whatever the words. */
enum { FP32_SCALE_BITS = 30 };

enum minor_field { WITH_M31 = 1, WITH_FP32 = 2 };

/* Writes the arithmetic of the major half, of a set of minor fields, and of the whole. */
void hybrid_write(FILE *out, unsigned minor_fields, const struct radices *radices);
