/* convolution_plan.h: how kernels/convolve.cl makes a cyclic product of some length.
 *
 * The length is an odd-bearing first radix, or none, times a power of two. If both operands fit in
 * a group's local memory, one core pass does it all. Otherwise outer passes first do the leading
 * stages of each operand, into scratch memory; the core pass multiplies the blocks that they leave;
 * and the outer passes are undone. */
#pragma once

#include "gpu/residue/transform/codelet.h"
#include "gpu/residue/transform/tables.h"

enum { PASS_STAGES = 4, MAX_PASSES = 4, CORE_RADIX = 4, LEAST_THREADS = 32 };
enum pass_kind { FORWARD_PASS, CORE_PASS, INVERSE_PASS };

/* These two are as the kernel has them. */
struct pass_stage {
    uint32_t codelet;   /* an enum stage, or STAGES for the outer codelet */
    uint32_t blocks;    /* of a tile, each with twiddles of its own */
    uint32_t span_bits; /* a butterfly's inputs are 2^span_bits rows apart */
    uint32_t twiddles;  /* where its first is in the table */
};

struct pass {
    uint32_t kind;
    uint32_t rows, spacing_bits; /* a tile's coefficients are 2^spacing_bits degrees apart */
    uint32_t abreast_bits;       /* it has 2^abreast_bits fibres */
    uint32_t pitch;              /* from one of its planes to the next, in points */
    uint32_t threads, core_twiddles, stage_count;
    struct pass_stage stages[PASS_STAGES];
};

/* What a plan may use. */
struct convolution_means {
    const struct field *field;
    bool wide_radices;      /* up to 16, and not only 8 */
    size_t points, threads; /* the most in a tile, and in a group */
    size_t points_alone;    /* if a group of twice the threads has a compute unit to itself; or 0 */
    uint64_t scratch;       /* the bytes of scratch memory that are quickest */
    bool can_overlap;       /* a launch may start before the last has ended */
};

struct convolution_plan {
    size_t length;
    struct radices radices; /* of its kernel */
    size_t pass_count;
    struct pass passes[MAX_PASSES]; /* the outer passes, forwards, and then the core pass */
};

/* The least length from `least` up that the usual kernel takes; or that any does, for work that is
 * worth building another. Every power of two from 4 up is such a length. */
size_t convolution_round_up(const struct convolution_means *means, size_t least, bool any_kernel);

struct convolution_plan convolution_plan(const struct convolution_means *means, size_t length);

/* The points in a pass's tile, and the tiles of each fibre. */
size_t pass_points(const struct pass *pass);
size_t pass_tiles(const struct pass *pass, size_t length);

/* 1 / length, and then the twiddles of all the stages. */
struct table convolution_twiddles(const struct convolution_plan *plan, const struct field *field);
