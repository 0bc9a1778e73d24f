// Single precision for complex.cl, in the minor half of a hybrid point.

typedef float2 Z, Root;
typedef float Real;
#define REAL(constant) constant##f
#define POWER_OF_TWO(n) as_float((127u + (n)) << 23)

INLINE float flip_sign_if(bool wanted, float x)
{
    return as_float(as_uint(x) ^ (uint)wanted << 31);
}
