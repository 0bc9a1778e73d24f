// Points as complex numbers in floating point, of the precision that fp64.cl or fp32.cl has set.
// integer.cl gives the same operations in a finite field.

// Floating-point sums cannot overflow here, so there is nothing to reduce.
INLINE Z tighten(Z a)
{
    return a;
}

INLINE Z storable(Z a)
{
    return a;
}

// Points are held times 2^-SCALE_BITS, and so a product has that factor twice. This takes one off.
INLINE Z rescale(Z product)
{
    return product * POWER_OF_TWO(SCALE_BITS);
}

INLINE Z add(Z a, Z b)
{
    return a + b;
}

INLINE Z sub(Z a, Z b)
{
    return a - b;
}

INLINE Z negate(Z a)
{
    return -a;
}

INLINE Z conjugate(Z a)
{
    return (Z)(a.x, -a.y);
}

INLINE Z conjugate_if(bool wanted, Z a)
{
    return (Z)(a.x, flip_sign_if(wanted, a.y));
}

// i a.
INLINE Z times_i(Z a)
{
    return (Z)(-a.y, a.x);
}

INLINE Z mul(Z a, Z b)
{
    return (Z)(fma(a.x, b.x, -a.y * b.y), fma(a.x, b.y, a.y * b.x));
}

INLINE Z mul_conjugate(Z a, Root w)
{
    return mul(a, conjugate(w));
}

// The product of two points, and of two roots.
INLINE Z product(Z a, Z b)
{
    return mul(a, b);
}

INLINE Root compose(Root v, Root w)
{
    return mul(v, w);
}

// a + c b, for real c.
INLINE Z add_scaled(Z a, Real c, Z b)
{
    return fma((Z)c, b, a);
}

// a cosine (1 + i tangent). In this form the cosine fuses into the additions that follow.
INLINE Z tilt(Z a, Real cosine, Real tangent)
{
    return cosine * add_scaled(a, tangent, times_i(a));
}

// a b - c.
INLINE Z mul_sub(Z a, Z b, Z c)
{
    return (Z)(fma(a.x, b.x, fma(-a.y, b.y, -c.x)), fma(a.x, b.y, fma(a.y, b.x, -c.y)));
}

// a^2 - c.
INLINE Z square_sub(Z a, Z c)
{
    return mul_sub(a, a, c);
}

// A root as a point, for core_roots_from() to rotate and quarter_of_one_plus() to take.
INLINE Z rotatable(Root w)
{
    return w;
}

// (1 + w) / 4.
INLINE Root quarter_of_one_plus(Z w)
{
    return (Z)(fma(w.x, REAL(0.25), REAL(0.25)), REAL(0.25) * w.y);
}

INLINE Z square(Z a)
{
    return (Z)(fma(a.x, a.x, -a.y * a.y), (a.x + a.x) * a.y);
}
