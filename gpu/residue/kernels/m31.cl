// Gaussian integers mod m = 2^31 - 1, as the minor half of a hybrid point. Each part of a point is
// in [0, m], and a root is held doubled, so that a product splits where its 32-bit halves do.

typedef uint2 Z, Root;
typedef uint MinorPart;
#define as_minor as_uint2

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

// x 2^n and x / 2^n, for n < 31. They are rotations, taken from x written twice over.
INLINE uint m31_shift(uint x, uint n)
{
    return high_half(shift_left(join(x, 2 * x), n)) & M31;
}

INLINE uint m31_halve(uint x, uint n)
{
    return (uint)shift_right(join(x, 2 * x), n + 1) & M31;
}

// (a c + b d) / 2, for even c and d. The sum is below 4 m^2, so its high half is at most 2 m.
INLINE uint m31_dot(uint a, uint c, uint b, uint d)
{
    const ulong sum = (ulong)a * c + (ulong)b * d;
    return m31_reduce(m31_reduce((uint)(sum >> 32)) + ((uint)sum >> 1));
}

// Every operation here leaves its result reduced and unscaled.
INLINE Z tighten(Z a)
{
    return a;
}

INLINE Z storable(Z a)
{
    return a;
}

INLINE Z rescale(Z product)
{
    return product;
}

INLINE Z add(Z a, Z b)
{
    return (Z)(m31_reduce(a.x + b.x), m31_reduce(a.y + b.y));
}

INLINE Z sub(Z a, Z b)
{
    return (Z)(m31_of_int(a.x - b.x), m31_of_int(a.y - b.y));
}

INLINE Z negate(Z a)
{
    return M31 - a;
}

INLINE Z conjugate(Z a)
{
    return (Z)(a.x, M31 - a.y);
}

INLINE Z conjugate_if(bool wanted, Z a)
{
    return (Z)(a.x, wanted ? M31 - a.y : a.y);
}

// i a.
INLINE Z times_i(Z a)
{
    return (Z)(M31 - a.y, a.x);
}

// a (1 + i) 2^15, the eighth root of unity.
INLINE Z m31_times_eighth_root(Z a)
{
    return (Z)(m31_shift(m31_of_int(a.x - a.y), 15), m31_shift(m31_reduce(a.x + a.y), 15));
}

INLINE Z mul(Z a, Root w)
{
    return (Z)(m31_dot(a.x, w.x, M31 - a.y, w.y), m31_dot(a.x, w.y, a.y, w.x));
}

INLINE Z mul_conjugate(Z a, Root w)
{
    return mul(a.yx, w).yx;
}

INLINE Z product(Z a, Z b)
{
    return mul(a, 2 * b);
}

INLINE Root compose(Root v, Root w)
{
    return 2 * mul(v / 2, w);
}

// (x + y)(x - y) + 2 x y i.
INLINE Z square(Z a)
{
    const uint sum = m31_reduce(a.x + a.y), gap = m31_of_int(a.x - a.y);
    const uint half_of_im = m31_dot(a.x, 2 * a.y, 0, 0);
    return (Z)(m31_dot(sum, 2 * gap, 0, 0), m31_reduce(2 * half_of_im));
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
    return (Z)(m31_halve(w.x / 2, 2), m31_halve(w.y / 2, 2));
}

INLINE Root quarter_of_one_plus(Z w)
{
    return 2 * (Z)(m31_reduce(w.x + (1 << 29)), w.y);
}
