/* The pure FP64 tester: 2^p mod f for 48 to 90 bits, in 26 operations a squaring.
 *
 * A number is hi + lo, with hi a multiple of U = 2^(bits - 48). Every product is exact, or has its
 * rounding error recovered by a second fma.
 * docs/internals/trial-factoring-bounds.md derives the bounds, under the names used here. */

/* |hi| < 1.4 f and |lo| <= 2U. Keeping hi / 2 spares doubling the cross product: the square's
 * upper terms then all come out at a quarter of their size. */
typedef struct {
    double half_hi, lo;
} Residue;

/* f = hi + lo. `unit` is U. */
typedef struct {
    double hi, lo, inverse, unit;
} Modulus;

/* The candidates hi + lo + i stride. */
typedef struct {
    double hi, lo, stride, unit;
} Origin;

INLINE Origin origin_of(struct tf_constants constants, struct tf_run run)
{
    double unit = power_of_two(constants.bits - 48), bottom = first_bottom(run);
    double rounded = (bottom + ROUNDER * unit) - ROUNDER * unit;
    return (Origin){first_top(run) + rounded, bottom - rounded, constants.stride, unit};
}

INLINE Modulus candidate(Origin origin, uint i)
{
    double to_unit = ROUNDER * origin.unit, offset = origin.hi + to_unit;
    double sum = fma(i, origin.stride, offset);
    double hi = sum - to_unit, lo = fma(i, origin.stride, offset - sum) + origin.lo;
    return (Modulus){hi, lo, 1 / (hi + lo), origin.unit};
}

/* 2^start. In: bits - 48 <= start < bits. */
INLINE Residue first_power(Modulus f, uint start)
{
    return (Residue){power_of_two(start - 1), 0};
}

/* x^2 - (q1 + q0) f, doubled if need be. As in long division, q1 is the top of the quotient, a
 * multiple of U, and q0 the rest. The m's add up what is left after q1, with rounding errors e, and
 * the n's what is left after q0, with errors g. The n's carry an offset that rounds them to
 * multiples of U, so they give the new hi, and their errors the new lo. */
INLINE Residue square(Residue x, Modulus f, bool doubled, bool last)
{
    const double to_unit = ROUNDER * f.unit;
    double high = x.half_hi * x.half_hi;
    /* q1 is 16 units short, which keeps m0, m1 and m2 close enough to subtract exactly. */
    double q1 = fma(high, f.inverse, to_unit / 4) - (ROUNDER + 16) / 4 * f.unit;
    double m0 = fma(-q1, f.hi, high) + fma(x.half_hi, x.half_hi, -high);
    double m1 = fma(x.half_hi, x.lo, m0), e1 = fma(x.half_hi, x.lo, m0 - m1);
    double m2 = fma(-q1, f.lo, m1), e2 = fma(-q1, f.lo, m1 - m2);
    double q0 = fma(m2, f.inverse, ROUNDER / 4) - ROUNDER / 4;

    double n0 = fma(fma(-q0, f.hi, m2), 4, fma(e1 + e2, 4, to_unit));
    double n1 = fma(x.lo, x.lo, n0), g1 = fma(x.lo, x.lo, n0 - n1);
    double n2 = fma(-q0, 4 * f.lo, n1), g2 = fma(-q0, 4 * f.lo, n1 - n2);
    double scale = doubled ? 2 : 1;
    return (Residue){fma(n2, scale / 2, -scale / 2 * to_unit), scale * (g1 + g2)};
}

/* The last step doubles, so x is even: 1 + f or 1 - f. */
INLINE bool is_one(Residue x, Modulus f)
{
    double sign = copysign(1.0, x.half_hi);
    return fma(x.half_hi, 2, -sign * f.hi) + fma(-sign, f.lo, x.lo) == 1;
}

INLINE bool may_end_at_one(Residue x, Modulus f)
{
    return is_one(square(x, f, true, true), f);
}

INLINE long2 exported(Residue x)
{
    return export_sum(2 * x.half_hi, x.lo);
}
