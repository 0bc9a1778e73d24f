// Between the two words of a point and its weighted parts, in floating point.

typedef double2 Weights; // the factors of a point's two parts

// Adding this leaves the nearest integer in the low bits, for values below 2^51.
#define ROUNDER 0x1.8p52

INLINE long2 to_words(Z point, Weights inverses)
{
    return as_long2(fma(point, inverses, (Z)ROUNDER)) - as_long(ROUNDER);
}

INLINE Z from_words(int2 words, Weights weights)
{
    return convert_double2(words) * weights;
}

// The larger round-off of the two words, or 0.5 if one is not below `limit`.
INLINE float strain_of(Z point, Weights inverses, float limit)
{
    const Z words = fma(point, inverses, (Z)ROUNDER) - ROUNDER;
    const Z off = fabs(fma(point, inverses, -words));
    const bool fits = fabs(words.x) < limit && fabs(words.y) < limit;
    return fits ? (float)fmax(off.x, off.y) : 0.5f;
}
