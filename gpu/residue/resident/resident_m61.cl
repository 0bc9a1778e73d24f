// Between the two words of a point and its weighted parts, mod M = 2^61 - 1.

typedef uint2 Weights; // each part is divided by 2 to the power of its own

INLINE Z rotate_parts(Z point, Weights shifts)
{
    return tighten((Z)(halve(point.x, shifts.x), halve(point.y, shifts.y)));
}

INLINE long2 to_words(Z point, Weights inverses)
{
    return as_long2(rotate_parts(point, inverses));
}

INLINE Z from_words(int2 words, Weights weights)
{
    return rotate_parts(as_ulong2(convert_long2(words)), weights);
}

// The larger of the two words, as a fraction of M. No word is too large to carry.
INLINE float strain_of(Z point, Weights inverses, float limit)
{
    const Z words = rotate_parts(point, inverses);
    return max(abs(high_half(words.x)), abs(high_half(words.y))) * 0x1p-29f;
}
