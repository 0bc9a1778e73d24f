/* design.h: one way for a group to hold a few residues, and transform them.
 * docs/internals/batches.md explains the terms. */
#pragma once

#include "gpu/residue/transform/shape.h"

enum { MAX_FIRST_RADIX = 16, MAX_MIDDLE_RADIX = 16, MAX_CORE_RADIX = 10, POINT_SIZE = 16 };

struct design {
    const struct field *field; /* FP64 or M61 */
    unsigned radix[STAGES];    /* THIRD may be 1, and then SECOND too */
    unsigned members;          /* that a group holds */
    unsigned threads;          /* in a group */
    unsigned residents;        /* groups at once on a compute unit, which sets their registers */
    unsigned ptx;              /* 1 to use NVIDIA's instructions, 0 for portable code */
};

/* All of a design as one word, in that order, such as FP64/8.9.1.4/3,128x2,1. */
struct shape_name design_name(const struct design *design);

/* False unless the text names a design that the kernels can be built for. */
bool design_parse(const char *text, struct design *design);

/* Whether the kernels take its radices, and the field has their roots. */
bool design_has_radices(const struct design *design);

/* The butterflies of a member's first stage. */
static inline unsigned design_span(const struct design *design)
{
    return design->radix[SECOND] * design->radix[THIRD] * design->radix[CORE];
}

static inline unsigned design_points(const struct design *design)
{
    return design->radix[FIRST] * design_span(design);
}

/* In words, of which a point holds two. */
static inline unsigned design_length(const struct design *design)
{
    return 2 * design_points(design);
}

/* The butterflies of a member's core stage, and the threads that hold them two at a time. */
static inline unsigned design_classes(const struct design *design)
{
    return design_points(design) / design->radix[CORE];
}

static inline unsigned design_places(const struct design *design)
{
    return design_classes(design) / 2 + 1;
}

/* In bytes. */
static inline size_t design_register_size(const struct design *design)
{
    return (size_t)design_places(design) * 2 * design->radix[CORE] * POINT_SIZE;
}

/* The fewest threads that a member can have. */
unsigned design_member_threads(const struct design *design);

/* The factor of the length whose roots of unity are real; see field.h. */
unsigned design_real_factor(const struct design *design);

/* Of the tile, in which a group transforms: the slots from one first digit to the next, and all its
 * bytes. */
unsigned design_pitch(const struct design *design);
size_t design_tile_memory(const struct design *design);
