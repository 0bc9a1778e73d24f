/* The Montgomery tester: 2^-p mod f, with R = B^LIMBS and f < R / 8. */

typedef struct {
    int limb[LIMBS];
    uint minus_inverse; /* -1 / f mod B */
} Modulus;

INLINE Modulus candidate(Origin origin, uint i)
{
    Modulus f;
    set_to_candidate(f.limb, origin, i);
    f.minus_inverse = -word_inverse(f.limb[0]);
    return f;
}

/* 2^start. In: start < 15 LIMBS, so that the doubled square is below R, and the first step ends at
 * or below f however small f is. */
INLINE Residue first_power(Modulus f, uint start)
{
    return (Residue){{1ul << start & LIMB_MASK, 1ul << start >> TF_LIMB_BITS}};
}

/* (s x^2 + m f) / R, where s is 1 or 2 and m < R makes the division exact. Each column in turn
 * gives the limb of m that clears it, or a limb of the result.
 *
 * From 0 <= x < 2f comes a result below 8 f^2 / R + f < 2f. A column holds less than 3 LIMBS times
 * 2^60, which fits 64 bits only when it is read as unsigned. */
INLINE Residue square(Residue x, Modulus f, bool doubled, bool last)
{
    Residue y;
    int m[LIMBS];
    ulong sum = 0;
#pragma unroll
    for (int k = 0; k < 2 * LIMBS - 1; k++) {
#pragma unroll
        for (int i = 0; i < LIMBS; i++) {
            const int j = k - i;
            if (i <= j && j < LIMBS)
                sum = add_product(sum, x.limb[i] << (i < j), x.limb[j] << doubled);
            if (0 < j && j < LIMBS)
                sum = add_product(sum, m[i], f.limb[j]);
        }
        if (k < LIMBS) {
            m[k] = (uint)sum * f.minus_inverse & LIMB_MASK;
            sum = add_product(sum, m[k], f.limb[0]);
        } else {
            y.limb[k - LIMBS] = sum & LIMB_MASK;
        }
        sum >>= TF_LIMB_BITS;
    }
    y.limb[LIMBS - 1] = sum;
    return y;
}

/* A result is below 2f, so it would be 1 or f + 1. */
INLINE bool may_end_at_one(Residue x, Modulus f)
{
    const int low = square(x, f, true, true).limb[0];
    return low == 1 || low == (f.limb[0] + 1 & LIMB_MASK);
}

INLINE bool is_one(Residue x, Modulus f)
{
    return is_one_plus(x, 0, f.limb) || is_one_plus(x, 1, f.limb);
}
