// Points that are transformed twice side by side: a major half mod M = 2^61 - 1, and a minor half
// of 8 bytes, in FP32 or mod 2^31 - 1.
//
// A word of a product comes back from the major half only mod M. The minor half tells how many
// times M to add. That takes words from 24 bits to 34 or 39.
//
// hybrid.c has put integer.cl before this with major_ before each name, and the other arithmetic
// with minor_. Here each operation is just the two together.

typedef struct {
    major_Z major;
    minor_Z minor;
} Z;

// In pairs, as a vector of four would pad it from 24 bytes to 32.
typedef struct {
    int2 gap, imaginary;
    minor_Root minor;
} Root;

INLINE major_Root major_root(Root w)
{
    return (major_Root)(w.gap, w.imaginary);
}

INLINE Root join_roots(major_Root major, minor_Root minor)
{
    return (Root){major.lo, major.hi, minor};
}

#define OF_ONE_POINT(name)                                                                         \
    INLINE Z name(Z a)                                                                             \
    {                                                                                              \
        return (Z){major_##name(a.major), minor_##name(a.minor)};                                  \
    }

#define OF_TWO_POINTS(name)                                                                        \
    INLINE Z name(Z a, Z b)                                                                        \
    {                                                                                              \
        return (Z){major_##name(a.major, b.major), minor_##name(a.minor, b.minor)};                \
    }

#define OF_POINT_AND_ROOT(name)                                                                    \
    INLINE Z name(Z a, Root w)                                                                     \
    {                                                                                              \
        return (Z){major_##name(a.major, major_root(w)), minor_##name(a.minor, w.minor)};          \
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
    return (Z){major_conjugate_if(wanted, a.major), minor_conjugate_if(wanted, a.minor)};
}

INLINE Z mul_sub(Z a, Z b, Z c)
{
    return (Z){major_mul_sub(a.major, b.major, c.major), minor_mul_sub(a.minor, b.minor, c.minor)};
}

INLINE Root compose(Root v, Root w)
{
    return join_roots(major_compose(major_root(v), major_root(w)), minor_compose(v.minor, w.minor));
}

INLINE Z rotatable(Root w)
{
    return (Z){major_rotatable(major_root(w)), minor_rotatable(w.minor)};
}

INLINE Root quarter_of_one_plus(Z w)
{
    return join_roots(major_quarter_of_one_plus(w.major), minor_quarter_of_one_plus(w.minor));
}

// Each half has codelets of its own, as the best butterflies differ between the fields.
#define CODELET(name, radix)                                                                       \
    INLINE void name(Z *v)                                                                         \
    {                                                                                              \
        major_Z major[radix];                                                                      \
        minor_Z minor[radix];                                                                      \
        EACH (i, 0, radix)                                                                         \
            major[i] = v[i].major, minor[i] = v[i].minor;                                          \
        major_##name(major);                                                                       \
        minor_##name(minor);                                                                       \
        EACH (i, 0, radix)                                                                         \
            v[i] = (Z){major[i], minor[i]};                                                        \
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
    minor_Z minor[CORE];
    major_core_roots_from(major, z.major);
    minor_core_roots_from(minor, z.minor);
    EACH (i, 0, CORE)
        v[i] = (Z){major[i], minor[i]};
}
