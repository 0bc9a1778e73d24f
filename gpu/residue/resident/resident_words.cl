// Carrying one point's two words, in integers, which serves for every field.
//
// The carry out of a point goes to the next, where its words absorb it: the first stays balanced,
// and the second takes the rest, which is small beside it. `bits` has the sizes of the two.

// The words are multiplied by `factor`, and then `less` is taken from one of them.
typedef struct {
    uint factor, word, less;
} Epilogue;

// What else may be done to the member's words, in this order.
typedef struct {
    Epilogue then;
    global const int2 *addend; // or null
    global int2 *copy;         // for the carried words; or null
} Extras;

#define NO_EXTRAS ((Extras){{1, 0, 0}, 0, 0})

#if !CARRIES_IN_FP64

typedef int2 Digits; // the first is not yet balanced
typedef long Carry;

// x mod 2^bits, from -2^(bits - 1) up.
INLINE int balanced(long x, uint bits)
{
    return (int)((uint)x << (32 - bits)) >> (32 - bits);
}

// What is left for the next word, once that is taken.
INLINE long carry_from(long x, uint bits)
{
    return (x >> bits % 32) + ((uint)balanced(x, bits) >> 31);
}

INLINE long2 with_extras(long2 words, uint position, const Extras *extras)
{
    const Epilogue then = extras->then;
    words *= (long)then.factor;
    if (position == then.word / 2)
        words -= then.word % 2 ? (long2)(0, then.less) : (long2)(then.less, 0);
    if (extras->addend)
        words += convert_long2(extras->addend[position]);
    return words;
}

INLINE Carry split_point(Digits *digits, Z point, Weights inverses, uint2 bits, uint position,
                         const Extras *extras)
{
    long2 words = to_words(point, inverses);
    if (extras->then.factor != 1 || extras->then.less || extras->addend)
        words = with_extras(words, position, extras);
    const long second = words.y + (words.x >> bits.x % 32);
    *digits = (int2)((uint)words.x & ((1u << bits.x) - 1), balanced(second, bits.y));
    return carry_from(second, bits.y);
}

INLINE Z join_point(Digits digits, Carry carry, Weights weights, uint2 bits, uint position,
                    const Extras *extras)
{
    const long first = digits.x + carry;
    const int2 words = (int2)(balanced(first, bits.x), digits.y + (int)carry_from(first, bits.x));
    if (extras->copy)
        extras->copy[position] = words;
    return from_words(words, weights);
}

#else

// The same in half the instructions, for carries of 32 bits and no extras. The second word is held
// in units of 2^bits.x, so that the point's value is the sum of the two. Adding a rounder leaves
// the nearest multiple of its unit, and the count of those units, plus 2^31, in the low half.

typedef double2 Digits; // the first word, with its rounder added, and the second less the carry
typedef uint Carry;     // 2^31 less the carry

INLINE double rounder_for(uint unit_bits, uint low_half)
{
    return as_double((uint2)(low_half, high_half(ROUNDER) + (unit_bits << 20)));
}

INLINE double times_power_of_two(double x, int n)
{
    return as_double(as_uint2(x) + (uint2)(0, (uint)n << 20));
}

INLINE Carry split_point(Digits *digits, Z point, Weights inverses, uint2 bits, uint position,
                         const Extras *extras)
{
    const double to_word = rounder_for(bits.x, 1u << 31);
    const double to_carry = rounder_for(bits.x + bits.y, 1u << 31);
    const double second = fma(point.y, times_power_of_two(inverses.y, bits.x), to_word) - to_word;
    const double lowered = to_carry - fma(point.x, inverses.x, second);
    *digits =
        (Digits)(fma(point.x, inverses.x, rounder_for(0, 1u << 31)), second + (lowered - to_carry));
    return as_uint2(lowered).x;
}

INLINE Z join_point(Digits digits, Carry carry, Weights weights, uint2 bits, uint position,
                    const Extras *extras)
{
    const double to_word = rounder_for(bits.x, 1u << 31);
    const double first = digits.x - rounder_for(0, carry), rest = (first + to_word) - to_word;
    return (Z)((first - rest) * weights.x,
               (digits.y + rest) * times_power_of_two(weights.y, -bits.x));
}

#endif
