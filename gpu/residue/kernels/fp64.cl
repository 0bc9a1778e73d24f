// Points as complex doubles: the Crandall-Fagin weighted transform in floating point.
#pragma OPENCL EXTENSION cl_khr_fp64 : enable

typedef double2 Z, Root;
typedef double Part;
#define PART "d" // its kind of register in PTX

#define tighten(z) (z)
#define storable(z) (z)
#define compose mul
#define product mul
#define square_sub(a, c) mul_sub(a, a, c)
#define rescale(product) ((product)*as_double((1023ul + SCALE_BITS) << 52))
#define turnable(root) (root)

// The scale keeps all points below 2, so the top bit of an exponent is free for overlap.cl.
#define MARK (1u << 30)

// Spelt in PTX, as the compiler would otherwise move each point to other registers and back.
INLINE uint high_half(double x)
{
#if PTX
    uint high;
    __asm__("{.reg .b32 low; mov.b64 {low, %0}, %1;}" : "=r"(high) : "d"(x));
    return high;
#else
    return as_uint2(x).y;
#endif
}

INLINE Z flip_mark(Z z)
{
    double x = z.x;
#if PTX
    __asm__("xor.b64 %0, %0, %1;" : "+d"(x) : "n"((ulong)MARK << 32));
#else
    x = as_double(as_ulong(x) ^ (ulong)MARK << 32);
#endif
    return (Z)(x, z.y);
}

// As opaque().
INLINE double settle(double x)
{
#if PTX
    __asm__ volatile("" : "+d"(x));
#endif
    return x;
}

#define settle_root(w) (Root)(settle((w).x), settle((w).y))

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
    return (Z)(a.x, as_double(as_ulong(a.y) ^ (ulong)wanted << 63));
}

// i a.
INLINE Z turn(Z a)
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

// a + c b, for real c.
INLINE Z add_scaled(Z a, double c, Z b)
{
    return fma((Z)c, b, a);
}

// a cosine (1 + i tangent). In this form the cosine fuses into the additions that follow.
INLINE Z tilt(Z a, double cosine, double tangent)
{
    return cosine * add_scaled(a, tangent, turn(a));
}

// a b - c.
INLINE Z mul_sub(Z a, Z b, Z c)
{
    return (Z)(fma(a.x, b.x, fma(-a.y, b.y, -c.x)), fma(a.x, b.y, fma(a.y, b.x, -c.y)));
}

// (1 + w) / 4.
INLINE Root quarter_of_one_plus(Z w)
{
    return (Z)(fma(w.x, 0.25, 0.25), 0.25 * w.y);
}

INLINE Z square(Z a)
{
    return (Z)(fma(a.x, a.x, -a.y * a.y), (a.x + a.x) * a.y);
}
