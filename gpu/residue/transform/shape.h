/* shape.h: one way to run a transform of one length: its radices and its kernel variant.
 * docs/internals/arithmetic.md explains the terms. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "gpu/residue/transform/field.h"

enum stage { FIRST, SECOND, THIRD, CORE, STAGES };
enum { MAX_LINE_RADIX = 24, MAX_RADIX = 64 };

struct sweep_shape {
    unsigned radix[STAGES]; /* THIRD may be 1. In the rows, SECOND is even */
    unsigned threads;       /* in a group */
    unsigned residents;     /* groups at once on a compute unit, which sets their registers */
    unsigned rounds;        /* in which a tile goes through local memory; it divides FIRST */
    unsigned kept;          /* of the last stage's outputs, how many to hold in L2 */
    unsigned derive;        /* 1 to multiply core twiddles together rather than read them all */
    unsigned ahead;         /* a tile asks L2 for the one so many after it; 0 for none */
};

/* How a sweep starts before the last one ends; see kernels/overlap.cl. */
enum overlap { OVERLAP_NONE, OVERLAP_STAMPS, OVERLAP_EARLY_START };

struct shape {
    const struct field *field;
    struct sweep_shape rows, columns;
    unsigned outer;      /* the radix of the columns' extra passes; 1 for none */
    unsigned strands;    /* of the row sweep; it divides half the height */
    unsigned ptx;        /* 1 to use NVIDIA's instructions, 0 for portable code */
    unsigned specialise; /* 1 for a kernel for each frequent operation, 0 for one for all */
    unsigned overlap;    /* an enum overlap; with PTX, it needs the extended launcher */
    unsigned spares_l1;  /* 1 if the rows leave their twiddles in global memory */

    /* These are no part of the name. */
    bool guarded;     /* as in ring_options */
    unsigned members; /* the most that one launch treats; 0 is as 1 */
    bool is_convoy;   /* each member has an exponent of its own */
};

/* All of a shape as one word, with the fields in the order above, such as
 * FP64/16.16.1.8,256x2,4,1,0/15.16.1.8,256x2,4,1,96/1,64,1,1,1,0. Rounds are named only if there
 * are several, as in 256x2r4. */
struct shape_name {
    char text[RING_SHAPE_MAX];
};

struct shape_name shape_name(const struct shape *shape);
bool shape_equal(const struct shape *a, const struct shape *b);

/* False unless the text names a shape that the kernels can be built for. */
bool shape_parse(const char *text, struct shape *shape);

/* Whether the kernels take these radices and rounds. */
bool sweep_is_valid(const struct sweep_shape *sweep, bool rows);

/* Whether the field has the roots of unity for this width and height. */
bool shape_has_roots(const struct shape *shape);

/* Whether its points have a bit to spare for stamps, and pass straight from sweep to sweep. */
static inline bool shape_can_stamp(const struct shape *shape)
{
    return shape->field->has_stamp && shape->outer == 1;
}

/* The bytes that a group holds of each point. In the columns, that is one half of a hybrid point.
 */
static inline size_t slot_size(const struct field *field, bool rows)
{
    return field->is_hybrid && !rows ? integer_field.point_size : field->point_size;
}

static inline size_t shape_members(const struct shape *shape)
{
    return shape->members ? shape->members : 1;
}

/* Room for a sweep's weights, checksums and ticket, and for aligning them. */
enum { SMALL_TABLES = 160 };

/* The local memory that a group takes, in bytes: for its points, and with its tables too. */
uint64_t sweep_tile_memory(const struct field *field, const struct sweep_shape *sweep, bool rows);
uint64_t sweep_local_memory(const struct field *field, const struct sweep_shape *sweep, bool rows);

/* The same for the shape's own rows or columns, which may leave their tables in global memory. */
uint64_t shape_local_memory(const struct shape *shape, const struct sweep_shape *sweep);

static inline uint64_t line_length(const struct sweep_shape *sweep)
{
    return (uint64_t)sweep->radix[FIRST] * sweep->radix[SECOND] * sweep->radix[THIRD] *
           sweep->radix[CORE];
}

/* The butterflies in a line's core stage. */
static inline uint64_t line_places(const struct sweep_shape *sweep)
{
    return line_length(sweep) / sweep->radix[CORE];
}

static inline uint64_t shape_width(const struct shape *shape)
{
    return line_length(&shape->rows);
}

static inline uint64_t shape_height(const struct shape *shape)
{
    return line_length(&shape->columns) * shape->outer;
}

static inline uint64_t shape_row_tiles(const struct shape *shape)
{
    return shape_height(shape) / 2 + shape->strands;
}

static inline uint64_t shape_column_tiles(const struct shape *shape)
{
    return (shape_width(shape) / 2 + 1) * shape->outer;
}

/* Each half of a hybrid tile has a group of its own. */
static inline uint64_t shape_column_groups(const struct shape *shape)
{
    return shape_column_tiles(shape) * (shape->field->is_hybrid ? 2 : 1);
}

/* In words, of which a point holds two. */
static inline uint64_t shape_length(const struct shape *shape)
{
    return 2 * shape_width(shape) * shape_height(shape);
}

/* The factor of a line whose roots of unity are real; see field.h. */
static inline uint64_t line_real_factor(const struct field *field, const struct sweep_shape *sweep)
{
    const uint64_t length = line_length(sweep);
    return field->odd_orders ? length / (length & -length) : 1;
}

/* Twiddles take on real factors only after a stage of that radix, so not if it is the last. */
static inline bool line_needs_duals(const struct field *field, const struct sweep_shape *sweep)
{
    return sweep->radix[CORE] % line_real_factor(field, sweep) != 0;
}

/* Without duals, it falls to the first stage to divide by the real factor. */
static inline bool line_scales_first(const struct field *field, const struct sweep_shape *sweep)
{
    return line_real_factor(field, sweep) > 1 && !line_needs_duals(field, sweep);
}

/* The bands that the rows fall into; see kernels/rows.cl. Their number divides the columns' first
 * radix and is prime to the width. In a finite field it is the whole real factor, or else 1. */
uint64_t shape_bands(const struct shape *shape);

/* The columns by which each band is shifted from the one before: 1 / bands, mod the width. */
uint64_t shape_band_shift(const struct shape *shape);
