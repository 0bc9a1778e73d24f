// Points that are transformed twice side by side: exactly mod M = 2^61 - 1, and roughly in FP32.
//
// A word of a product comes back from the first only mod M. The second tells how many times M to
// add, if its error is under M / 2. That takes words from 24 bits to 34, for a fifth more
// instructions, and those go to units that integer arithmetic leaves idle.
//
// hybrid_field.c has put integer.cl before this with exact_ before each name, and complex.cl with
// rough_. Here each operation is just the two together.

typedef struct {
    exact_Z exact;
    rough_Z rough;
} Z;

// In pairs, as a vector of four would pad it from 24 bytes to 32.
typedef struct {
    int2 gap, imaginary;
    rough_Root rough;
} Root;

INLINE exact_Root exact_root(Root w)
{
    return (exact_Root)(w.gap, w.imaginary);
}

INLINE Root join_roots(exact_Root exact, rough_Root rough)
{
    return (Root){exact.lo, exact.hi, rough};
}

#define OF_ONE_POINT(name)                                                                         \
    INLINE Z name(Z a)                                                                             \
    {                                                                                              \
        return (Z){exact_##name(a.exact), rough_##name(a.rough)};                                  \
    }

#define OF_TWO_POINTS(name)                                                                        \
    INLINE Z name(Z a, Z b)                                                                        \
    {                                                                                              \
        return (Z){exact_##name(a.exact, b.exact), rough_##name(a.rough, b.rough)};                \
    }

#define OF_POINT_AND_ROOT(name)                                                                    \
    INLINE Z name(Z a, Root w)                                                                     \
    {                                                                                              \
        return (Z){exact_##name(a.exact, exact_root(w)), rough_##name(a.rough, w.rough)};          \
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
    return (Z){exact_conjugate_if(wanted, a.exact), rough_conjugate_if(wanted, a.rough)};
}

INLINE Z mul_sub(Z a, Z b, Z c)
{
    return (Z){exact_mul_sub(a.exact, b.exact, c.exact), rough_mul_sub(a.rough, b.rough, c.rough)};
}

INLINE Root compose(Root v, Root w)
{
    return join_roots(exact_compose(exact_root(v), exact_root(w)), rough_compose(v.rough, w.rough));
}

INLINE Z turnable(Root w)
{
    return (Z){exact_turnable(exact_root(w)), rough_turnable(w.rough)};
}

INLINE Root quarter_of_one_plus(Z w)
{
    return join_roots(exact_quarter_of_one_plus(w.exact), rough_quarter_of_one_plus(w.rough));
}

// Each half has codelets of its own, as the best butterflies differ between the fields.
#define CODELET(name, radix)                                                                       \
    INLINE void name(Z *v)                                                                         \
    {                                                                                              \
        exact_Z exact[radix];                                                                      \
        rough_Z rough[radix];                                                                      \
        EACH (i, 0, radix)                                                                         \
            exact[i] = v[i].exact, rough[i] = v[i].rough;                                          \
        exact_##name(exact);                                                                       \
        rough_##name(rough);                                                                       \
        EACH (i, 0, radix)                                                                         \
            v[i] = (Z){exact[i], rough[i]};                                                        \
    }

#define CODELETS(stage, radix) CODELET(dft_##stage, radix) CODELET(inverse_##stage, radix)

CODELETS(first, FIRST)
CODELETS(second, SECOND)
CODELETS(third, THIRD)
CODELETS(core, CORE)
CODELETS(outer, OUTER)

INLINE void turns_core(Z *v, Z z)
{
    exact_Z exact[CORE];
    rough_Z rough[CORE];
    exact_turns_core(exact, z.exact);
    rough_turns_core(rough, z.rough);
    EACH (i, 0, CORE)
        v[i] = (Z){exact[i], rough[i]};
}
