/* The bipartite tester: 2^-p mod f for 64 to 79 bits, in 13 wide multiplications a squaring, where
 * Montgomery's method alone takes 15.
 *
 * It reduces a square from both ends. Montgomery's method clears the two low limbs, which divides
 * by R = B^2. What is left is at most 2^21 f, and FP32 estimates that quotient.
 * docs/internals/trial-factoring-bounds.md derives the bounds, under the names used here. */
#pragma OPENCL FP_CONTRACT OFF

/* Added to a float below 2^22 in size, this rounds it to an integer, which its bits then end in. */
#define FLOAT_ROUNDER 0x1.8p23f

/* A product of numbers below 2^23 in size, mod 2^32. Only NVIDIA's cards have no quicker way. */
#ifdef PTX
#define SHORT_PRODUCT(a, b) ((uint)(a) * (uint)(b))
#else
#define SHORT_PRODUCT(a, b) ((uint)mul24(a, b))
#endif

/* s a, where s is 1 or 2. */
INLINE int times(int s, int a)
{
#ifdef PTX /* a plain shift would be given to the multiplier, which has no time to spare */
    int shifted = a;
    if (s == 2)
        __asm__("shf.l.wrap.b32 %0, 0, %1, 1;" : "=r"(shifted) : "r"(a));
    return shifted;
#else
    return s * a;
#endif
}

typedef struct {
    int limb[3];
    uint minus_inverse; /* -1 / f mod 2^32 */
    float reciprocal;   /* R / f */
} Modulus;

INLINE Modulus candidate(Origin origin, uint i)
{
    Modulus f;
    set_to_candidate(f.limb, origin, i);
    f.minus_inverse = -word_inverse(f.limb[0]);

    /* One step of Newton's method leaves little more than the error of its own rounding. */
    const float whole = f.limb[2], part = f.limb[1] * 0x1p-30f, guess = 1 / (whole + part);
    f.reciprocal = fma(guess, fma(-part, guess, fma(-whole, guess, 1)), guess);
    return f;
}

/* A multiple of f that makes a column divisible by B. It may be any int. */
INLINE int clearing_multiple(long column, Modulus f)
{
    return (uint)column * f.minus_inverse;
}

/* The one from -B/2 to B/2. The last of a reduction must be this, as it sizes the result. */
INLINE int least_clearing_multiple(long column, Modulus f)
{
    return (int)((uint)column * (4 * f.minus_inverse)) >> 2;
}

/* 2^start / B^3, by three steps of Montgomery's reduction. In: start < 76. Out: |x| < 0.51 f. */
INLINE Residue first_power(Modulus f, uint start)
{
    int power[3];
#pragma unroll
    for (uint k = 0; k < 3; k++)
        power[k] = start / TF_LIMB_BITS == k ? 1 << start % TF_LIMB_BITS : 0;

    const int m0 = clearing_multiple(power[0], f);
    long sum = add_product(power[0], m0, f.limb[0]) >> TF_LIMB_BITS;

    sum = add_product(sum + power[1], m0, f.limb[1]);
    const int m1 = clearing_multiple(sum, f);
    sum = add_product(sum, m1, f.limb[0]) >> TF_LIMB_BITS;

    sum = add_product(sum + power[2], m0, f.limb[2]);
    sum = add_product(sum, m1, f.limb[1]);
    const int m2 = least_clearing_multiple(sum, f);
    sum = add_product(sum, m2, f.limb[0]) >> TF_LIMB_BITS;

    sum = add_product(sum, m1, f.limb[2]);
    sum = add_product(sum, m2, f.limb[1]);
    const long top = add_product(sum >> TF_LIMB_BITS, m2, f.limb[2]);
    return (Residue){{sum & LIMB_MASK, top & LIMB_MASK, top >> TF_LIMB_BITS}};
}

/* Near -s x^2 / (R f). With x / R = whole + part, it leaves out part^2. */
INLINE int minus_quotient(Residue x, Modulus f, bool doubled)
{
    const float whole = x.limb[2];
    const float square = whole * fma((float)x.limb[1], 0x1p-29f, whole);
    const float scale = doubled ? -2 * f.reciprocal : -f.reciprocal;
    return as_int(fma(square, scale, FLOAT_ROUNDER)) - as_int(FLOAT_ROUNDER);
}

/* The lowest column of (s x^2 + (m0 + m1 B) f) / R, with the carry from the two that it clears.
 * s is 1 or 2. A column holds less than 2^62 + 2^61 + 2^60. */
typedef struct {
    long column;
    int m1;
} LowEnd;

INLINE LowEnd reduce_low_end(Residue x, Modulus f, int s)
{
    const int x0 = x.limb[0], x1 = x.limb[1], x2 = x.limb[2];

    long sum = add_product(0, x0, times(s, x0));
    const int m0 = clearing_multiple(sum, f);
    sum = add_product(sum, m0, f.limb[0]) >> TF_LIMB_BITS;

    sum = add_product(sum, times(s, x0), times(2, x1));
    sum = add_product(sum, m0, f.limb[1]);
    const int m1 = least_clearing_multiple(sum, f);
    sum = add_product(sum, m1, f.limb[0]) >> TF_LIMB_BITS;

    sum = add_product(sum, times(s, x0), times(2, x2));
    sum = add_product(sum, x1, times(s, x1));
    sum = add_product(sum, m0, f.limb[2]);
    sum = add_product(sum, m1, f.limb[1]);
    return (LowEnd){sum, m1};
}

/* (s x^2 + (m0 + m1 B) f) / R + q f. In and out: |x| < 1.4 f. */
INLINE Residue square(Residue x, Modulus f, bool doubled, bool last)
{
    const int s = 1 + doubled, x1 = x.limb[1], x2 = x.limb[2];
    const LowEnd low = reduce_low_end(x, f, s);
    const int q = minus_quotient(x, f, doubled);
    Residue y;

    long sum = add_product(low.column, q, f.limb[0]);
    y.limb[0] = sum & LIMB_MASK;

    sum = add_product(sum >> TF_LIMB_BITS, times(s, x1), times(2, x2));
    sum = add_product(sum, low.m1, f.limb[2]);
    sum = add_product(sum, q, f.limb[1]);
    y.limb[1] = sum & LIMB_MASK;

    /* The last two products nearly cancel, so their low words are enough. */
    y.limb[2] =
        (uint)(sum >> TF_LIMB_BITS) + SHORT_PRODUCT(x2, times(s, x2)) + SHORT_PRODUCT(q, f.limb[2]);
    return y;
}

/* If the last step gives 1 + j f, its lowest column is 1 + (j - q) f mod B. And j - q lies from -1
 * to 3.92 f / R + 2, which is a small part of the values mod B. */
INLINE bool may_end_at_one(Residue x, Modulus f)
{
    const int j_minus_q = -least_clearing_multiple(reduce_low_end(x, f, 2).column - 1, f);
    return (uint)(j_minus_q + 1) <= 4 * f.limb[2] + 8;
}

INLINE bool is_one(Residue x, Modulus f)
{
    return is_one_plus(x, -1, f.limb) || is_one_plus(x, 0, f.limb) || is_one_plus(x, 1, f.limb);
}
