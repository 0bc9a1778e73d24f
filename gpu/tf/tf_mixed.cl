/* The mixed FP64 tester: 2^p mod f for 48 to 80 bits, in 13 FP64 operations a squaring.
 *
 * FP64 finds the quotient, and the remainder to within 2^63. Integers, on a pipe that would
 * otherwise idle, find the remainder mod 2^64. Together these fix it exactly.
 * docs/trial-factoring-bounds.md derives the bounds, under the names used here. */

/* x = hi + lo, with hi an odd multiple of 2^31 and |lo| <= 2^31; 0 < x < 1.51 f + 1.01 2^63. */
typedef struct {
    double hi, twice_lo;
    ulong low; /* x mod 2^64 */
} Residue;

typedef struct {
    double hi, lo, inverse; /* f = hi + lo */
    ulong minus_low;        /* -f mod 2^64 */
    /* The integer c that brings c hi nearest 1.5 * 2^84, as c + ROUNDER. Adding c hi to a
     * remainder puts its bit 32 last in the mantissa. `rebase` then turns c hi into 2^84. */
    double lift;
    ulong rebase;
} Modulus;

typedef struct {
    double hi, lo, stride;
    ulong minus_low, minus_stride;
} Origin;

INLINE Origin origin_of(struct tf_shape shape, struct tf_run run)
{
    double top = first_top(run), bottom = first_bottom(run), hi = top + bottom;
    return (Origin){hi, bottom - (hi - top), shape.stride, -upsample(run.first[1], run.first[0]),
                    -shape.stride};
}

INLINE Modulus candidate(Origin origin, uint i)
{
    Modulus f;
    f.hi = fma(i, origin.stride, origin.hi);
    f.lo = fma(i, origin.stride, origin.hi - f.hi) + origin.lo;
    f.inverse = 1 / f.hi;
    f.minus_low = origin.minus_low + i * origin.minus_stride;
    f.lift = fma(0x1.8p84, f.inverse, ROUNDER);
    /* 2^31 makes a shift round to nearest, and 2^30 stands for the square of lo. */
    f.rebase = as_ulong(0x1p84) + 0xc0000000 - as_ulong((f.lift - ROUNDER) * f.hi);
    return f;
}

/* s N - q f, near f, for N = high + error + hi twice_lo + lo^2 = low mod 2^64, and s = 1 or 2.
 * The FP64 side finds N - (q / s) f: to double, it just rounds at half the unit. */
INLINE Residue reduce(double high, double error, Residue x, ulong low, Modulus f, bool doubled,
                      bool last)
{
    const double unit = doubled ? 0.5 : 1;
    double t1 = fma(high, f.inverse, 0x1p84 * unit), q1 = t1 - 0x1p84 * unit;
    double m = fma(-q1, f.hi, high) + fma(-q1, f.lo, error);
    if (last)
        m = fma(0.25 * x.twice_lo, x.twice_lo, m);
    m = fma(x.hi, x.twice_lo, m);
    double t0 = fma(m, f.inverse, (ROUNDER - 1) * unit);
    double lifted = fma(fma(f.lift, unit, -t0), f.hi, m);

    /* The mantissas of t1 and t0 end in the two parts of q. */
    uint2 q = as_uint2(t0);
    q.y += as_uint2(t1).x - as_uint2(ROUNDER * unit).y;
    low = (low << doubled) + as_ulong(q) * f.minus_low;

    /* The exact word 1 picks, among the values near the estimate, the right word 2. */
    uint2 words = as_uint2(low);
    uint top = (as_ulong(lifted) + f.rebase - words.y) >> 32;
    return (Residue){
        fma(as_double((uint2)(words.y, top)), 1 / unit, 0x1p31 - 0x1p84),
        as_double((uint2)(words.x, as_uint2(0x1p53).y)) - (0x1p53 + 0x1p32),
        low,
    };
}

/* In: 64 <= start <= bits + 82. */
INLINE Residue first_power(Modulus f, uint start)
{
    return reduce(power_of_two(start), 0, (Residue){-0.0, 0, 0}, 0, f, false, false);
}

INLINE Residue square(Residue x, Modulus f, bool doubled, bool last)
{
    double high = x.hi * x.hi;
    uint2 words = as_uint2(x.low), low = as_uint2((ulong)words.x * words.x);
    low.y += 2 * (words.x * words.y);
    return reduce(high, fma(x.hi, x.hi, -high), x, as_ulong(low), f, doubled, last);
}

/* The last step leaves 0 < x < 2f, and x = 1 is too far from f to be chosen. */
INLINE bool is_one(Residue x, Modulus f)
{
    return x.low + f.minus_low == 1 && fabs(x.hi - f.hi) < 0x1p63;
}

INLINE long2 exported(Residue x)
{
    return export_sum(x.hi, x.twice_lo / 2);
}
