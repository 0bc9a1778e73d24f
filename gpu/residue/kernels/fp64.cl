// Double precision for complex.cl: the Crandall-Fagin weighted transform in floating point.
#pragma OPENCL EXTENSION cl_khr_fp64 : enable

typedef double2 Z, Root;
typedef double Real, Part;
#define PART "d" // its kind of register in PTX
#define REAL(constant) constant
#define POWER_OF_TWO(n) as_double((1023ul + (n)) << 52)

// The scale keeps all points below 2, so the top bit of an exponent is free for overlap.cl.
#define STAMP (1u << 30)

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

INLINE Z flip_stamp(Z z)
{
    double x = z.x;
#if PTX
    __asm__("xor.b64 %0, %0, %1;" : "+d"(x) : "n"((ulong)STAMP << 32));
#else
    x = as_double(as_ulong(x) ^ (ulong)STAMP << 32);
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

// By the sign bit, which leaves the FP64 units free.
INLINE double flip_sign_if(bool wanted, double x)
{
    return as_double(as_ulong(x) ^ (ulong)wanted << 63);
}
