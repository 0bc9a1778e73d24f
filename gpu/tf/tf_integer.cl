/* The integer tester: 2^-p mod f by Montgomery's method, with R = 2^(30 LIMBS) and f < R / 8.
 *
 * Limbs of 30 bits let a whole column of products add up in 64 bits, with no carry flags. */

#define LIMB_MASK ((1u << TF_LIMB_BITS) - 1)

typedef struct {
    uint limb[LIMBS];
} Residue;

typedef struct {
    uint limb[LIMBS], minus_inverse;
} Modulus;

typedef struct {
    uint first[4], stride[4];
} Origin;

INLINE Origin origin_of(struct tf_shape shape, struct tf_run run)
{
    ulong low = upsample(run.first[1], run.first[0]), high = upsample(run.first[2], run.first[1]);
    return (Origin){
        {low & LIMB_MASK, low >> 30 & LIMB_MASK, high >> 28 & LIMB_MASK, high >> 58},
        {shape.stride & LIMB_MASK, shape.stride >> 30, 0, 0},
    };
}

INLINE Modulus candidate(Origin origin, uint i)
{
    Modulus f;
    ulong sum = 0;
#pragma unroll
    for (int k = 0; k < LIMBS; k++) {
        sum += origin.first[k] + (ulong)i * origin.stride[k];
        f.limb[k] = sum & LIMB_MASK;
        sum >>= TF_LIMB_BITS;
    }
    f.minus_inverse = -word_inverse(f.limb[0]);
    return f;
}

/* In: start < 15 LIMBS, so that the doubled square is below R, and the first step ends at or
 * below f however small f is. */
INLINE Residue first_power(Modulus f, uint start)
{
    return (Residue){{1ul << start & LIMB_MASK, 1ul << start >> TF_LIMB_BITS}};
}

/* (s x^2 + m f) / R, where s is 1 or 2 and m < R makes the division exact.
 *
 * From x < 2f comes a result below 8 f^2 / R + f < 2f. A column holds at most 2 LIMBS + LIMBS
 * times 2^60, and a carry. */
INLINE Residue square(Residue x, Modulus f, bool doubled, bool last)
{
    Residue y;
    uint m[LIMBS];
    ulong sum = 0;
#pragma unroll
    for (int k = 0; k < 2 * LIMBS - 1; k++) {
#pragma unroll
        for (int i = 0; i < LIMBS; i++) {
            int j = k - i;
            if (i <= j && j < LIMBS)
                sum += (ulong)(x.limb[i] << (doubled + (i < j))) * x.limb[j];
            if (0 < j && j < LIMBS)
                sum += (ulong)m[i] * f.limb[j];
        }
        if (k < LIMBS) {
            m[k] = (uint)sum * f.minus_inverse & LIMB_MASK;
            sum += (ulong)m[k] * f.limb[0];
        } else {
            y.limb[k - LIMBS] = sum & LIMB_MASK;
        }
        sum >>= TF_LIMB_BITS;
    }
    y.limb[LIMBS - 1] = sum;
    return y;
}

INLINE long2 exported(Residue x)
{
    long2 halves = (long2)(x.limb[0] | (long)x.limb[1] << TF_LIMB_BITS, x.limb[2]);
#if LIMBS == 4
    halves.y |= (long)x.limb[3] << TF_LIMB_BITS;
#endif
    return halves;
}

/* x < 2f, so it would be 1 or f + 1. */
INLINE bool may_be_one(Residue x, Modulus f)
{
    return x.limb[0] == 1 || x.limb[0] == (f.limb[0] + 1 & LIMB_MASK);
}

INLINE bool is_one(Residue x, Modulus f)
{
    bool one = true, f_plus_one = true;
    uint carry = 1;
#pragma unroll
    for (int k = 0; k < LIMBS; k++) {
        carry += f.limb[k];
        one &= x.limb[k] == (k == 0);
        f_plus_one &= x.limb[k] == (carry & LIMB_MASK);
        carry >>= TF_LIMB_BITS;
    }
    return one || f_plus_one;
}
