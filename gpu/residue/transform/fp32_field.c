/* Tables for kernels/fp32.cl and fp32_words.cl. */
#include <math.h>
#include <string.h>

#include "gpu/residue/transform/costs.h"
#include "gpu/residue/transform/gaussian.h"
#include "gpu/residue/transform/hybrid.h"

extern const char integer_weights_cl[], fp32_words_cl[], integer_carry_cl[];

static void fp32_write(FILE *out, const struct radices *radices)
{
    hybrid_write(out, WITH_FP32, radices);
}

static void fp32_root(void *point, uint64_t k, uint64_t n)
{
    double root[2];
    fp64_field.root(root, k, n);
    const float minor[] = {(float)root[0], (float)root[1]};
    integer_field.root(point, k, n);
    memcpy((char *)point + MAJOR_ENTRY_SIZE, minor, sizeof minor);
}

static void fp32_reciprocal(void *point, uint64_t n)
{
    const float minor[] = {1 / (float)n, 0};
    integer_field.reciprocal(point, n);
    memcpy((char *)point + MAJOR_ENTRY_SIZE, minor, sizeof minor);
}

/* A complex root is its own dual, and the minor weights do the dividing. */
static void fp32_dual(void *dual, const void *root, uint64_t divisor)
{
    memcpy(dual, root, fp32_field.point_size);
    integer_field.dual(dual, root, divisor);
}

static void fp32_weight(void *out, struct layout layout, uint64_t word, unsigned offset,
                        struct gain gain)
{
    const double weight = exp2((double)word_phase(layout, word) / (double)layout.length);
    float minor[] = {(float)weight, (float)(1 / (weight * (double)gain.factor))};
    if (gain.scales) {
        minor[0] = ldexpf(minor[0], -FP32_SCALE_BITS);
        minor[1] = ldexpf(minor[1], gain.scales * FP32_SCALE_BITS);
    }
    integer_field.weight(out, layout, word, offset, gain);
    memcpy((char *)out + MAJOR_ENTRY_SIZE, minor, sizeof minor);
}

/* FP32 has 29 bits fewer than FP64, and may be out by 2^60 where that may be out by 2^-1. Half of
 * those 32 bits go to each factor, less a little that was found by measuring. The kernels take
 * words of up to 37 bits. */
static double fp32_max_bits(uint64_t length)
{
    return fmin(36, fp64_field.max_bits(length) + 15.85);
}

const struct field fp32_field = {
    .name = "M61+FP32",
    .choice = TRANSFORM_INTEGER,
    .is_hybrid = true,
    .write_arithmetic = fp32_write,
    .carry_sources = {integer_weights_cl, fp32_words_cl, integer_carry_cl},
    .point_size = HYBRID_ENTRY_SIZE,
    .weight_size = HYBRID_ENTRY_SIZE,
    .carry_bits = HYBRID_CARRY_BITS,
    .scale_bits = FP32_SCALE_BITS,
    .root = fp32_root,
    .reciprocal = fp32_reciprocal,
    .odd_orders = M61_ODD_ORDERS,
    .dual = fp32_dual,
    .weight = fp32_weight,
    .rungs = (const unsigned[]){256, 288, 320, 384, 448, 0},
    .costs = &fp32_costs,
    .max_bits = fp32_max_bits,
    .min_bits = field_min_bits,
};
