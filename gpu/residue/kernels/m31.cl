// Gaussian integers mod m = 2^31 - 1, in the minor half of a hybrid point.
//
// A part of a point is "tight" if it is in [0, m], and "loose" if it is in [-m, m]. A butterfly's
// last sums are left loose, as a twiddle takes them at no cost. A part of a root is signed and
// doubled, so that a product splits where its 32-bit halves do. All are unsigned here only so that
// they may wrap.

typedef uint2 Z, Root;

#define M31 0x7fffffffu

// For x <= 2 m. If x < m, then x - m wraps above 2^31.
INLINE uint m31_reduce(uint x)
{
    return min(x, x - M31);
}

// For -m <= x <= m.
INLINE uint m31_of_int(uint x)
{
    return min(x, x + M31);
}

// For |x| < 2^62 - 2^31, as 2^31 = 1.
INLINE uint m31_of_long(ulong x)
{
    return m31_reduce(((uint)x & M31) + m31_of_int((uint)(x >> 31)));
}

// x 2^n and x / 2^n, for tight x and n < 31. They are rotations, taken from x written twice over.
INLINE uint m31_shift(uint x, uint n)
{
    return high_half(shift_left(join(x, 2 * x), n)) & M31;
}

INLINE uint m31_halve(uint x, uint n)
{
    return (uint)shift_right(join(x, 2 * x), n + 1) & M31;
}

// Half of an even number whose high half is loose.
INLINE uint m31_of_product(ulong x)
{
    return m31_reduce(m31_of_int(high_half(x)) + ((uint)x >> 1));
}

// (a c + b d + start) / 2, for loose a and b, even c and d, and an even start below 2^32.
INLINE uint m31_dot(int a, int c, int b, int d, const uint start)
{
    return m31_of_product(mad_wide(a, c, mad_wide(b, d, (ulong)start)));
}

// a b, of tight numbers, the second doubled.
INLINE uint m31_times(uint a, uint twice_b)
{
    const ulong whole = (ulong)a * twice_b;
    return m31_reduce((uint)(whole >> 32) + ((uint)whole >> 1));
}

INLINE Z tighten(Z a)
{
    return (Z)(m31_of_int(a.x), m31_of_int(a.y));
}

INLINE Z storable(Z a)
{
    return a;
}

// Points are held unscaled.
INLINE Z rescale(Z product)
{
    return product;
}

// Of the plain sum of two tight points.
INLINE Z m31_reduce_sum(Z sum)
{
    return (Z)(m31_reduce(sum.x), m31_reduce(sum.y));
}

INLINE Z add(Z a, Z b)
{
    return m31_reduce_sum(a + b);
}

INLINE Z sub(Z a, Z b)
{
    return tighten(a - b);
}

// These three take a tight point or a loose one, and leave it no looser.
INLINE Z negate(Z a)
{
    return tighten(-a);
}

INLINE Z conjugate(Z a)
{
    return (Z)(a.x, m31_of_int(-a.y));
}

INLINE Z conjugate_if(bool wanted, Z a)
{
    return (Z)(a.x, wanted ? m31_of_int(-a.y) : a.y);
}

// i a, of a tight point.
INLINE Z times_i(Z a)
{
    return (Z)(M31 - a.y, a.x);
}

// a (1 + i) 2^15, the eighth root of unity, of a tight point.
INLINE Z m31_times_eighth_root(Z a)
{
    return (Z)(m31_shift(m31_of_int(a.x - a.y), 15), m31_shift(m31_reduce(a.x + a.y), 15));
}

// c a + d b, for loose points, and real numbers that are held as a root's parts are.
INLINE Z m31_combination(Z a, int c, Z b, int d)
{
    return (Z)(m31_dot(a.x, c, b.x, d, 0), m31_dot(a.y, c, b.y, d, 0));
}

INLINE Z m31_scale(Z a, int c)
{
    const int x = a.x, y = a.y;
    return (Z)(m31_of_product(mad_wide(x, c, 0UL)), m31_of_product(mad_wide(y, c, 0UL)));
}

// a w + (1 + i) start / 2.
INLINE Z m31_mul_from(Z a, Root w, const uint start)
{
    return (Z)(m31_dot(a.x, w.x, minus(a.y), w.y, start), m31_dot(a.x, w.y, a.y, w.x, start));
}

// These two take a loose point, and give a tight one.
INLINE Z mul(Z a, Root w)
{
    return m31_mul_from(a, w, 0);
}

INLINE Z mul_conjugate(Z a, Root w)
{
    return mul(a.yx, w).yx;
}

// The root whose parts are 2^30 less than those of a tight point.
INLINE Root m31_lowered_root(Z raised)
{
    return 2 * raised - (1u << 31);
}

INLINE Z m31_point_of(Root w)
{
    return as_uint2(as_int2(w) >> 1);
}

INLINE Root compose(Root v, Root w)
{
    return m31_lowered_root(m31_mul_from(m31_point_of(v), w, 1u << 31));
}

// (a c + b d) / 2, for tight a and b, and even c and d that are at most 2 m. The sum is below
// 4 m^2, so its high half is at most 2 m.
INLINE uint m31_unsigned_dot(uint a, uint c, uint b, uint d)
{
    const ulong sum = (ulong)a * c + (ulong)b * d;
    return m31_reduce(m31_reduce((uint)(sum >> 32)) + ((uint)sum >> 1));
}

// These four take tight points.
INLINE Z product(Z a, Z b)
{
    return (Z)(m31_unsigned_dot(a.x, 2 * b.x, M31 - a.y, 2 * b.y),
               m31_unsigned_dot(a.x, 2 * b.y, a.y, 2 * b.x));
}

// (x + y)(x - y) + 2 x y i.
INLINE Z square(Z a)
{
    const uint sum = m31_reduce(a.x + a.y), gap = m31_of_int(a.x - a.y);
    return (Z)(m31_times(sum, 2 * gap), m31_reduce(2 * m31_times(a.x, 2 * a.y)));
}

// a b - c, and a^2 - c.
INLINE Z mul_sub(Z a, Z b, Z c)
{
    return sub(product(a, b), c);
}

INLINE Z square_sub(Z a, Z c)
{
    return sub(square(a), c);
}

// w / 4, which is what quarter_of_one_plus() takes. A quarter is 2^29.
INLINE Z rotatable(Root w)
{
    const Z z = tighten(m31_point_of(w));
    return (Z)(m31_halve(z.x, 2), m31_halve(z.y, 2));
}

INLINE Root quarter_of_one_plus(Z w)
{
    return m31_lowered_root(add(w, (Z)((1 << 30) + (1 << 29), 1 << 30)));
}
