/* The hybrid field that has both minor fields. An entry of its tables is M61+M31's, followed by the
 * minor part of M61+FP32's. */
#include <string.h>

#include "gpu/residue/transform/costs.h"
#include "gpu/residue/transform/gaussian.h"
#include "gpu/residue/transform/hybrid.h"

extern const char integer_weights_cl[], m31_words_cl[], fp32_words_cl[], integer_carry_cl[];

static void triple_write(FILE *out, const struct radices *radices)
{
    hybrid_write(out, WITH_M31 | WITH_FP32, radices);
}

static void put_last(void *entry, const void *last)
{
    memcpy((char *)entry + HYBRID_ENTRY_SIZE, last, MINOR_ENTRY_SIZE);
}

static void triple_root(void *point, uint64_t k, uint64_t n)
{
    char in_fp32[HYBRID_ENTRY_SIZE];
    fp32_field.root(in_fp32, k, n);
    m31_field.root(point, k, n);
    put_last(point, in_fp32 + MAJOR_ENTRY_SIZE);
}

static void triple_reciprocal(void *point, uint64_t n)
{
    char in_fp32[HYBRID_ENTRY_SIZE];
    fp32_field.reciprocal(in_fp32, n);
    m31_field.reciprocal(point, n);
    put_last(point, in_fp32 + MAJOR_ENTRY_SIZE);
}

/* A complex root is its own dual. */
static void triple_dual(void *dual, const void *root, uint64_t divisor)
{
    m31_field.dual(dual, root, divisor);
    put_last(dual, (const char *)root + HYBRID_ENTRY_SIZE);
}

static void triple_weight(void *out, struct layout layout, uint64_t word, unsigned offset,
                          struct gain gain)
{
    char in_fp32[HYBRID_ENTRY_SIZE];
    fp32_field.weight(in_fp32, layout, word, offset, gain);
    m31_field.weight(out, layout, word, offset, gain);
    put_last(out, in_fp32 + MAJOR_ENTRY_SIZE);
}

/* FP32 may be out by 31 more bits, and so each factor may have half as many more. */
static double triple_max_bits(uint64_t length)
{
    return fp32_field.max_bits(length) + 15.5;
}

const struct field triple_field = {
    .name = "M61+M31+FP32",
    .choice = TRANSFORM_INTEGER,
    .is_hybrid = true,
    .write_arithmetic = triple_write,
    .carry_sources = {integer_weights_cl, m31_words_cl, fp32_words_cl, integer_carry_cl},
    .point_size = HYBRID_ENTRY_SIZE + MINOR_ENTRY_SIZE,
    .weight_size = HYBRID_ENTRY_SIZE + MINOR_ENTRY_SIZE,
    .carry_bits = 69,
    .scale_bits = FP32_SCALE_BITS,
    .root = triple_root,
    .reciprocal = triple_reciprocal,
    .odd_orders = M31_ODD_ORDERS,
    .dual = triple_dual,
    .weight = triple_weight,
    .rungs = (const unsigned[]){256, 288, 384, 448, 0},
    .costs = &triple_costs,
    .max_bits = triple_max_bits,
    .min_bits = field_min_bits,
};
