// Points that are transformed in two or three fields side by side: a major half mod M = 2^61 - 1,
// and a minor half mod 2^31 - 1, in FP32, or both.
//
// A word of a product comes back from the major half only mod M. The minor half tells how many
// times M to add. That takes words from 24 bits to 34, 39 or 49.
//
// hybrid.c has put each field's arithmetic before this, with major_, m31_ or fp32_ before each
// name. Here each operation is just those together.

// The bits of the minor half of a point or a root. JOIN_MINOR drops what is of a field not in use.
#if WITH_M31 && WITH_FP32
typedef uint4 Minor;
#define M31_OF(z) ((z).minor.lo)
#define FP32_OF(z) as_float2((z).minor.hi)
#define JOIN_MINOR(m31, fp32) (Minor)(m31, as_uint2(fp32))
#elif WITH_M31
typedef uint2 Minor;
#define M31_OF(z) ((z).minor)
#define JOIN_MINOR(m31, fp32) (m31)
#else
typedef uint2 Minor;
#define FP32_OF(z) as_float2((z).minor)
#define JOIN_MINOR(m31, fp32) as_uint2(fp32)
#endif

#define MINOR_BYTES (8 * (WITH_M31 + WITH_FP32))

typedef struct {
    major_Z major;
    Minor minor;
} Z;

// In pairs, as a vector of four would pad it from 24 bytes to 32.
typedef struct {
    int2 gap, imaginary;
    Minor minor;
} Root;

INLINE major_Root major_root(Root w)
{
    return (major_Root)(w.gap, w.imaginary);
}

INLINE Root join_roots(major_Root major, Minor minor)
{
    return (Root){major.lo, major.hi, minor};
}

// The minor half of an operation's result.
#define MINOR_OF_ONE(name, a) JOIN_MINOR(m31_##name(M31_OF(a)), fp32_##name(FP32_OF(a)))
#define MINOR_OF_TWO(name, a, b)                                                                   \
    JOIN_MINOR(m31_##name(M31_OF(a), M31_OF(b)), fp32_##name(FP32_OF(a), FP32_OF(b)))

#define OF_ONE_POINT(name)                                                                         \
    INLINE Z name(Z a)                                                                             \
    {                                                                                              \
        return (Z){major_##name(a.major), MINOR_OF_ONE(name, a)};                                  \
    }

#define OF_TWO_POINTS(name)                                                                        \
    INLINE Z name(Z a, Z b)                                                                        \
    {                                                                                              \
        return (Z){major_##name(a.major, b.major), MINOR_OF_TWO(name, a, b)};                      \
    }

#define OF_POINT_AND_ROOT(name)                                                                    \
    INLINE Z name(Z a, Root w)                                                                     \
    {                                                                                              \
        return (Z){major_##name(a.major, major_root(w)), MINOR_OF_TWO(name, a, w)};                \
    }

OF_ONE_POINT(tighten)
OF_ONE_POINT(storable)
OF_ONE_POINT(rescale)
OF_ONE_POINT(negate)
OF_ONE_POINT(conjugate)
OF_ONE_POINT(square)
OF_TWO_POINTS(add)
OF_TWO_POINTS(sub)
OF_TWO_POINTS(product)
OF_TWO_POINTS(square_sub)
OF_POINT_AND_ROOT(mul)
OF_POINT_AND_ROOT(mul_conjugate)

INLINE Z conjugate_if(bool wanted, Z a)
{
    return (Z){
        major_conjugate_if(wanted, a.major),
        JOIN_MINOR(m31_conjugate_if(wanted, M31_OF(a)), fp32_conjugate_if(wanted, FP32_OF(a)))};
}

INLINE Z mul_sub(Z a, Z b, Z c)
{
    return (Z){major_mul_sub(a.major, b.major, c.major),
               JOIN_MINOR(m31_mul_sub(M31_OF(a), M31_OF(b), M31_OF(c)),
                          fp32_mul_sub(FP32_OF(a), FP32_OF(b), FP32_OF(c)))};
}

INLINE Root compose(Root v, Root w)
{
    return join_roots(major_compose(major_root(v), major_root(w)), MINOR_OF_TWO(compose, v, w));
}

INLINE Z rotatable(Root w)
{
    return (Z){major_rotatable(major_root(w)), MINOR_OF_ONE(rotatable, w)};
}

INLINE Root quarter_of_one_plus(Z w)
{
    return join_roots(major_quarter_of_one_plus(w.major), MINOR_OF_ONE(quarter_of_one_plus, w));
}

// Each field has codelets of its own, as the best butterflies differ between them.
// An array of one field's parts of the points v, on which its codelet has run.
#define MAJOR_OF(z) ((z).major)
#define IN_FIELD(field, OF, name, radix)                                                           \
    field##_Z field[radix];                                                                        \
    EACH (i, 0, radix)                                                                             \
        field[i] = OF(v[i]);                                                                       \
    field##_##name(field);

#if WITH_M31
#define IN_M31(name, radix) IN_FIELD(m31, M31_OF, name, radix)
#else
#define IN_M31(name, radix)
#endif
#if WITH_FP32
#define IN_FP32(name, radix) IN_FIELD(fp32, FP32_OF, name, radix)
#else
#define IN_FP32(name, radix)
#endif

#define CODELET(name, radix)                                                                       \
    INLINE void name(Z *v)                                                                         \
    {                                                                                              \
        IN_FIELD(major, MAJOR_OF, name, radix)                                                     \
        IN_M31(name, radix)                                                                        \
        IN_FP32(name, radix)                                                                       \
        EACH (i, 0, radix)                                                                         \
            v[i] = (Z){major[i], JOIN_MINOR(m31[i], fp32[i])};                                     \
    }

#define CODELETS(stage, radix) CODELET(dft_##stage, radix) CODELET(inverse_##stage, radix)

CODELETS(first, FIRST)
CODELETS(second, SECOND)
CODELETS(third, THIRD)
CODELETS(core, CORE)
CODELETS(outer, OUTER)

INLINE void core_roots_from(Z *v, Z z)
{
    major_Z major[CORE];
    major_core_roots_from(major, z.major);
#if WITH_M31
    m31_Z m31[CORE];
    m31_core_roots_from(m31, M31_OF(z));
#endif
#if WITH_FP32
    fp32_Z fp32[CORE];
    fp32_core_roots_from(fp32, FP32_OF(z));
#endif
    EACH (i, 0, CORE)
        v[i] = (Z){major[i], JOIN_MINOR(m31[i], fp32[i])};
}
