/* The mixed FP64 tester: 2^p mod f for 48 to 80 bits, in 13 FP64 operations a squaring.
 *
 * FP64 finds the quotient, and the remainder to within 2^63. Integers, on a pipe that would
 * otherwise idle, find the remainder mod 2^64. Together these fix it exactly.
 * docs/internals/trial-factoring-bounds.md derives the bounds, under the names used here. */

/* Added to a number below 2^83 in size, this rounds it to a multiple of 2^32. */
#define WORD_ROUNDER 0x1.8p84

/* x = hi + lo, with hi a multiple of 2^32 and lo an int; |x| < 1.01 (f + 2^63). Keeping hi / 2
 * spares doubling the cross product: the terms of x^2 then all come at a quarter of their size. */
typedef struct {
    double half_hi;
    int lo;
    uint middle; /* hi / 2^32 mod 2^32 */
} Residue;

typedef struct {
    double hi, lo, inverse; /* f = hi + lo */
    ulong minus_low;        /* -f mod 2^64 */
} Modulus;

/* The candidates hi + lo + i stride. */
typedef struct {
    double hi, lo, stride;
    ulong minus_low, minus_stride;
} Origin;

/* x^2 + q n mod 2^64. */
INLINE uint2 low_words(Residue x, uint2 q, uint2 n)
{
#ifdef PTX /* the compiler's own rendering takes several more instructions */
    uint2 low;
    __asm__("{ .reg .u64 sum; .reg .u32 low, high;\n"
            "  mul.wide.s32 sum, %2, %2;\n"
            "  mad.wide.u32 sum, %4, %6, sum;\n"
            "  mov.b64 {low, high}, sum;\n"
            "  mad.lo.u32 high, %2, %3, high;\n"
            "  mad.lo.u32 high, %4, %7, high;\n"
            "  mad.lo.u32 %1, %5, %6, high;\n"
            "  mov.b32 %0, low; }"
            : "=r"(low.x), "=r"(low.y)
            : "r"(x.lo), "r"(2 * x.middle), "r"(q.x), "r"(q.y), "r"(n.x), "r"(n.y));
    return low;
#else
    ulong x_low = ((ulong)x.middle << 32) + x.lo;
    return as_uint2(x_low * x_low + as_ulong(q) * as_ulong(n));
#endif
}

INLINE Origin origin_of(struct tf_constants constants, struct tf_run run)
{
    double top = first_top(run), bottom = first_bottom(run), hi = top + bottom;
    return (Origin){hi, bottom - (hi - top), constants.stride,
                    -upsample(run.first[1], run.first[0]), -constants.stride};
}

INLINE Modulus candidate(Origin origin, uint i)
{
    double hi = fma(i, origin.stride, origin.hi);
    double lo = fma(i, origin.stride, origin.hi - hi) + origin.lo;
    return (Modulus){hi, lo, 1 / hi, origin.minus_low + i * origin.minus_stride};
}

/* N - q f, for the q that brings it near 0, and then doubled if need be. N is x^2, or in the first
 * step a power of 2. Its top term, hi^2 / 4, comes as a double and that double's rounding error.
 *
 * q has up to 82 bits, so it is found in two parts, as in long division. A rounder added to a part
 * (t1, t0) rounds it, and leaves its bits at the end of the mantissa. All doubles here are a
 * quarter of what they stand for. */
INLINE Residue reduce(double high, double error, Residue x, Modulus f, bool doubled, bool last)
{
    /* m is near N - q1 f. Only the last step needs lo^2 in it. */
    double t1 = fma(high, f.inverse, WORD_ROUNDER / 4), q1 = t1 - WORD_ROUNDER / 4;
    double m = fma(-q1, f.hi, high) + fma(-q1, f.lo, error);
    if (last)
        m = fma(0.25 * x.lo, x.lo, m);
    m = fma(x.half_hi, x.lo, m);
    double t0 = fma(m, f.inverse, ROUNDER / 4), q0 = t0 - ROUNDER / 4;

    /* The result mod 2^64, exactly. `middle` is its upper word, given that the lower is signed. */
    uint2 q = as_uint2(t0);
    q.y += as_uint2(t1).x - as_uint2(ROUNDER / 4).y;
    uint2 low = low_words(x, q, as_uint2(f.minus_low));
    low = as_uint2(as_ulong(low) << doubled);
#ifdef PTX /* hides the shift, which the compiler would spread through the next step */
    __asm__("" : "+r"(low.x), "+r"(low.y));
#endif
    uint middle = low.y + (low.x >> 31);

    /* The bits of `estimate` count the result in units of 2^32, to within 2^31 of them. So only one
     * top word goes with the exact middle word. Of the bias, 2^31 makes the shift round to nearest,
     * and 2^30 stands for the lo^2 that m left out. */
    ulong rounder = as_ulong(WORD_ROUNDER / 4) - ((ulong)doubled << 52);
    ulong estimate = as_ulong(fma(-q0, f.hi, m) + as_double(rounder));
    ulong bias = as_ulong(WORD_ROUNDER / 2) - rounder + 0x80000000;
    if (!last)
        bias += 0x40000000;
    uint top = (estimate + bias - middle) >> 32;
    return (Residue){as_double((uint2)(middle, top)) - WORD_ROUNDER / 2, low.x, middle};
}

/* 2^start mod f. In: 64 <= start <= bits + 81. */
INLINE Residue first_power(Modulus f, uint start)
{
    return reduce(power_of_two(start - 2), -0.0, (Residue){-0.0}, f, false, false);
}

INLINE Residue square(Residue x, Modulus f, bool doubled, bool last)
{
    double high = x.half_hi * x.half_hi;
    return reduce(high, fma(x.half_hi, x.half_hi, -high), x, f, doubled, last);
}

/* The last step doubles, so its result is even: 1 + f or 1 - f. */
INLINE bool may_end_at_one(Residue x, Modulus f)
{
    const uint low = square(x, f, true, true).lo;
    return low - 1 == (uint)f.minus_low || 1 - low == (uint)f.minus_low;
}

INLINE bool is_one(Residue x, Modulus f)
{
    ulong low = ((ulong)x.middle << 32) + x.lo;
    ulong signed_f_low = x.half_hi < 0 ? f.minus_low : -f.minus_low;
    bool is_near_f = fabs(2 * fabs(x.half_hi) - f.hi) < 0x1p63;
    return low - 1 == signed_f_low && is_near_f;
}

INLINE long2 exported(Residue x)
{
    return export_sum(2 * x.half_hi, x.lo);
}
