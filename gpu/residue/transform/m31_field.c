/* Tables for kernels/m31.cl and m31_words.cl. */
#include <string.h>

#include "gpu/residue/transform/costs.h"
#include "gpu/residue/transform/gaussian.h"
#include "gpu/residue/transform/hybrid.h"

extern const char integer_weights_cl[], m31_words_cl[], integer_carry_cl[];

static void m31_write(FILE *out, const struct radices *radices)
{
    hybrid_write(out, WITH_M31, radices);
}

static void put_minor(void *entry, struct gaussian root)
{
    const struct gaussian_doubled doubled = gaussian_to_doubled(root);
    memcpy((char *)entry + MAJOR_ENTRY_SIZE, &doubled, sizeof doubled);
}

static void m31_root(void *point, uint64_t k, uint64_t n)
{
    integer_field.root(point, k, n);
    put_minor(point, gaussian_root(M31, k, n));
}

static void m31_reciprocal(void *point, uint64_t n)
{
    integer_field.reciprocal(point, n);
    put_minor(point, gaussian_divide(M31, (struct gaussian){1}, n));
}

static void m31_dual(void *dual, const void *root, uint64_t divisor)
{
    struct gaussian_doubled minor;
    memcpy(&minor, (const char *)root + MAJOR_ENTRY_SIZE, sizeof minor);
    integer_field.dual(dual, root, divisor);
    put_minor(dual, gaussian_dual(M31, gaussian_from_doubled(minor), divisor));
}

static void m31_weight(void *out, struct layout layout, uint64_t word, unsigned offset,
                       struct gain gain)
{
    const struct shifts minor = integer_shifts(layout, word, gain, 31);
    integer_field.weight(out, layout, word, offset, gain);
    memcpy((char *)out + MAJOR_ENTRY_SIZE, &minor, sizeof minor);
}

/* A product has 31 more bits, and so each factor half as many. */
static double m31_max_bits(uint64_t length)
{
    return integer_field.max_bits(length) + 15.5;
}

const struct field m31_field = {
    .name = "M61+M31",
    .choice = TRANSFORM_INTEGER,
    .is_hybrid = true,
    .write_arithmetic = m31_write,
    .carry_sources = {integer_weights_cl, m31_words_cl, integer_carry_cl},
    .point_size = HYBRID_ENTRY_SIZE,
    .weight_size = HYBRID_ENTRY_SIZE,
    .carry_bits = HYBRID_CARRY_BITS,
    .root = m31_root,
    .reciprocal = m31_reciprocal,
    .odd_orders = M31_ODD_ORDERS,
    .dual = m31_dual,
    .weight = m31_weight,
    .rungs = (const unsigned[]){256, 288, 384, 448, 0},
    .costs = &m31_costs,
    .max_bits = m31_max_bits,
    .min_bits = field_min_bits,
};
