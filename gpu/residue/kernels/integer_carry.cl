// Carrying mod M = 2^61 - 1, with or without the minor half of a hybrid point.

typedef long Word;
typedef Word Cluster[4];

// A word of a product, or a carry: rest + laps 2^61.
typedef struct {
    ulong rest;
    long laps;
} Product;

#if HYBRID

typedef long Digit;

#define PART_OF(z, part) ((part) ? (z).y : (z).x)

// How many times M to add to a word's remainder mod M. margin_fraction() turns what the margin has
// seen into a fraction of the modulus: of round-off where there is any, and else of the word
// itself.
INLINE long count_laps(Z point, const int part, ulong remainder, Base base, const Weight *steps,
                       int j, Margin *margin)
{
#if WITH_M31
    const uint laps = m31_laps(PART_OF(M31_OF(point), part), remainder, base, steps, j);
#endif
#if WITH_M31 && WITH_FP32
    const int moduli = fp32_moduli(PART_OF(FP32_OF(point), part), laps, base, steps, j, margin);
    return mad_wide(moduli, M31, (ulong)laps);
#elif WITH_M31
    const int signed_laps = extend_sign((int)laps, 31) + (int)(laps >> 30);
    margin->largest = max(margin->largest, abs(signed_laps));
    return signed_laps;
#else
    return fp32_moduli(PART_OF(FP32_OF(point), part), high_half(remainder), base, steps, j, margin);
#endif
}

#if WITH_FP32
#define margin_fraction(largest) (as_float(largest) * POWER_OF_TWO(-MODULUS_BITS))
#else
#define margin_fraction(largest) ((largest)*0x1p-31f)
#endif

// The part of a point is the word times its weight and the transform's gain.
INLINE Product recover_word(Z point, const int part, Base base, const Weight *steps, int j,
                            Margin *margin)
{
    const ulong remainder = fold(halve(PART_OF(point.major, part), shift_at(base.gain, steps, j)));
    const long laps = count_laps(point, part, remainder, base, steps, j, margin);
    return (Product){remainder - laps, laps};
}

INLINE Digit low_digit(long word, uint bits)
{
    return shift_right(shift_left(word, 64 - bits), 64 - bits);
}

#else

typedef int Digit;

INLINE Product recover_word(Z point, const int part, Base base, STEP_WEIGHTS steps, int j,
                            Margin *margin)
{
    const ulong word = fold(halve(part ? point.y : point.x, shift_at(base.gain, steps, j)));
    margin->largest = max(margin->largest, abs(high_half(word)));
    return (Product){word, 0};
}

// The word itself, as a fraction of M.
#define margin_fraction(largest) ((largest)*0x1p-29f)

INLINE Digit low_digit(long word, uint bits)
{
    return extend_sign((int)word, bits);
}

#endif

// Leaves a balanced digit of so many bits in `word`, and returns the carry.
INLINE long split_digit(long *word, uint bits)
{
    const long digit = low_digit(*word, bits);
    const uint borrowed = (HYBRID ? (uint)high_half(digit) : (uint)digit) >> 31;
    const long carry = shift_right(*word, bits) + borrowed;
    *word = digit;
    return carry;
}

#if CARRY_BITS <= 62

typedef long Carry;

// The carry out of a word of so many bits, from that of its rest and from its laps.
INLINE Product carry_on(long of_rest, long laps, uint bits)
{
    return (Product){HYBRID ? of_rest + shift_left(laps, 61 - bits) : of_rest, 0};
}

INLINE Carry to_carry(Product carry, Margin *margin)
{
    const uint raised = high_half(carry.rest) + (1 << (CARRY_BITS - 33));
    margin->out_of_range |= raised >> (CARRY_BITS - 32);
    return carry.rest;
}

// Adds a carry to a word, which is left a balanced digit. Returns what is over.
INLINE long take_carry(long *word, Carry carry, uint bits)
{
    *word += carry;
    return split_digit(word, bits);
}

#else

// The same for carries that outgrow 64 bits. One is sent as its low 62 bits, and the rest.
typedef long2 Carry;

INLINE Product carry_on(long of_rest, long laps, uint bits)
{
    return (Product){of_rest + (shift_left(laps, 61 - bits) & MODULUS), shift_right(laps, bits)};
}

INLINE Carry to_carry(Product carry, Margin *margin)
{
    const long high = (carry.laps + ((long)carry.rest >> 61)) >> 1;
    margin->out_of_range |= (ulong)(high + (1 << (CARRY_BITS - 63))) >> (CARRY_BITS - 62) != 0;
    return (Carry)((carry.rest + ((ulong)carry.laps << 61)) & (2 * MODULUS + 1), high);
}

INLINE long take_carry(long *word, Carry carry, uint bits)
{
    *word += carry.x;
    return split_digit(word, bits) + shift_left(carry.y, 62 - bits);
}

#endif

// Cluster j has the parts of a[j] and b[j] as its words. This leaves a balanced digit of each word
// in x, and the carry out of each cluster in `carries`. With `watch`, it also multiplies by
// `factor`, and returns a fraction that would be a wrong word at 0.5; or 0.5 itself, if a word
// is too large to round or a carry too large to send.
INLINE float split_words(Cluster *x, Carry *carries, const Z *a, const Z *b,
                         local const Weight *row, Weight place, STEP_WEIGHTS steps, uint factor,
                         const bool watch)
{
    Margin margin = {0, 0};
    Product carry[CORE];
    EACH (j, 0, CORE)
        carry[j] = (Product){0, 0};

    Base base = combine(row[0], place);
    EACH (e, 0, 4) {
        const Base next = combine(row[e + 1], place);
        EACH (j, 0, CORE) {
            Product word = recover_word(e < 2 ? a[j] : b[j], e % 2, base, steps, j, &margin);
            if (watch)
                word.rest *= factor, word.laps *= factor;
            const uint bits = bits_at(base, next, steps, j);
            x[j][e] = word.rest + carry[j].rest;
            carry[j] = carry_on(split_digit(&x[j][e], bits), word.laps + carry[j].laps, bits);
        }
        base = next;
    }
    EACH (j, 0, CORE)
        carries[j] = to_carry(carry[j], &margin);
    return margin.out_of_range ? 0.5f : margin_fraction(margin.largest);
}

#define import_word(word, row, place, step) (word)
#define export_word(word, row, place, step) (word)

// The first word stays balanced; the second takes the rest, which is small beside it.
INLINE void absorb_carries(Cluster *x, const Carry *carries, local const Weight *row, Weight place,
                           STEP_WEIGHTS steps)
{
    const Base first = combine(row[0], place), second = combine(row[1], place);
    EACH (j, 0, CORE)
        x[j][1] += take_carry(&x[j][0], carries[j], bits_at(first, second, steps, j));
}

// word 2^shift. It is within 2^60 + |word| / 2 + 1 of zero, which is tight enough for a butterfly.
INLINE ulong weigh(Digit word, uint shift)
{
    const ulong low = centred(shift_left(word, shift));
    return low + ((Digit)shift_right(word, 61 - shift) + (int)((uint)high_half(low) >> 31));
}

// The points of one line: the first two words of each cluster, or the last two.
INLINE void weigh_words(Z *v, Cluster *x, int line, local const Weight *row, Weight place,
                        STEP_WEIGHTS steps)
{
    const Base real = combine(row[2 * line], place), imaginary = combine(row[2 * line + 1], place);
    EACH (j, 0, CORE) {
        const Digit first = x[j][2 * line], second = x[j][2 * line + 1];
        const ulong2 major = (ulong2)(weigh(first, shift_at(real.weight, steps, j)),
                                      weigh(second, shift_at(imaginary.weight, steps, j)));
#if HYBRID
        v[j].major = major;
        v[j].minor = JOIN_MINOR(
            (uint2)(m31_weigh(first, real, steps, j), m31_weigh(second, imaginary, steps, j)),
            (float2)(fp32_weigh(first, real, steps, j), fp32_weigh(second, imaginary, steps, j)));
#else
        v[j] = major;
#endif
    }
}
