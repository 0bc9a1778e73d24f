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
    unsigned kept;          /* of the last stage's outputs, how many to hold in L2 */
    unsigned derive;        /* 1 to multiply core twiddles together rather than read them all */
    unsigned ahead;         /* a tile asks L2 for the one so many after it; 0 for none */
};

/* A line's measured cost as rows and as columns (0 where it is not to serve), in microseconds for
 * 2^20 words. */
struct timed_line {
    struct sweep_shape sweep;
    float rows, columns;
};

struct shape {
    const struct field *field;
    struct sweep_shape rows, columns;
    unsigned outer;      /* the radix of the columns' extra passes; 1 for none */
    unsigned strands;    /* of the row sweep; it divides half the height */
    unsigned ptx;        /* 1 to use NVIDIA's instructions, 0 for portable code */
    unsigned specialise; /* 1 for a kernel for each frequent operation, 0 for one for all */
    unsigned overlap;    /* 1 to start each sweep before the last ends; with PTX, through CUDA */
    unsigned spares_l1;  /* 1 if the rows leave their twiddles in global memory */
};

/* All of a shape as one word, such as
 * FP64/16.16.1.8,256x2,4,1,0/15.16.1.8,256x2,4,1,96/1,64,1,1,1,0, with the fields in the order
 * above.
 */
struct shape_name {
    char text[RING_SHAPE_MAX];
};

struct shape_name shape_name(const struct shape *shape);
bool shape_equal(const struct shape *a, const struct shape *b);

/* False unless the text names a shape that the kernels can be built for. */
bool shape_parse(const char *text, struct shape *shape);

/* Whether the kernels take these radices. */
bool sweep_is_valid(const struct sweep_shape *sweep, bool rows);

/* Whether the field has the roots of unity for this width and height. */
bool shape_has_roots(const struct shape *shape);

/* Whether its sweeps could overlap, given a device that lets them. */
static inline bool shape_can_overlap(const struct shape *shape)
{
    return shape->field->scale_bits > 0 && shape->outer == 1;
}

/* The local memory that a group takes, in bytes: for its points, and in all. */
uint64_t sweep_tile_memory(const struct field *field, const struct sweep_shape *sweep);
uint64_t sweep_local_memory(const struct field *field, const struct sweep_shape *sweep);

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
