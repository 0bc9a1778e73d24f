/* Tables for kernels/integer.cl and integer_carry.cl. */
#include <math.h>
#include <string.h>

#include "gpu/residue/transform/codelet.h"
#include "gpu/residue/transform/costs.h"
#include "gpu/residue/transform/gaussian.h"

extern const char integer_cl[], integer_weights_cl[], integer_carry_cl[];

struct weight {
    uint32_t phase, weight, gain, offset;
};

static void integer_write(FILE *out, const struct radices *radices)
{
    fputs(integer_cl, out);
    codelets_write(out, &integer_butterflies, "", radices);
}

static void put_root(void *out, struct gaussian root)
{
    const struct gaussian_limbs limbs = gaussian_to_limbs(root);
    memcpy(out, &limbs, sizeof limbs);
}

static void integer_root(void *point, uint64_t k, uint64_t n)
{
    put_root(point, gaussian_root(M61, k, n));
}

static void integer_reciprocal(void *point, uint64_t n)
{
    put_root(point, gaussian_divide(M61, (struct gaussian){1}, n));
}

static void integer_dual(void *dual, const void *root, uint64_t divisor)
{
    struct gaussian_limbs limbs;
    memcpy(&limbs, root, sizeof limbs);
    put_root(dual, gaussian_dual(M61, gaussian_from_limbs(limbs), divisor));
}

/* The N-th root of 2 is 2^step, with N step = 1 mod the order. The gain's odd part is left to the
 * duals. */
struct shifts integer_shifts(struct layout layout, uint64_t word, struct gain gain, unsigned order)
{
    uint64_t step = 1;
    while (layout.length * step % order != 1)
        step++;
    const uint32_t weight = (uint32_t)(word_phase(layout, word) * step % order);
    return (struct shifts){weight, (weight + (uint32_t)__builtin_ctzll(gain.factor)) % order};
}

static void integer_weight(void *out, struct layout layout, uint64_t word, unsigned offset,
                           struct gain gain)
{
    const struct shifts shifts = integer_shifts(layout, word, gain, 61);
    const struct weight entry = {word_fraction(layout, word), shifts.weight, shifts.gain, offset};
    memcpy(out, &entry, sizeof entry);
}

/* The words of a random square have a deviation of at most sqrt(10.1 N) 4^bits / 12, and those of
 * a whole test must stay within M / 2. docs/internals/integer-transform.md has the margin. */
static double integer_max_bits(uint64_t length)
{
    return 23.85 - 0.26 * log2((double)length / (4 << 20));
}

const struct field integer_field = {
    .name = "M61",
    .choice = TRANSFORM_INTEGER,
    .write_arithmetic = integer_write,
    .carry_sources = {integer_weights_cl, integer_carry_cl},
    .point_size = sizeof(struct gaussian),
    .weight_size = sizeof(struct weight),
    .carry_bits = 41,
    .root = integer_root,
    .reciprocal = integer_reciprocal,
    .odd_orders = M61_ODD_ORDERS,
    .dual = integer_dual,
    .weight = integer_weight,
    .rungs = (const unsigned[]){256, 288, 320, 384, 448, 0},
    .costs = &integer_costs,
    .max_bits = integer_max_bits,
    .min_bits = field_min_bits,
};
