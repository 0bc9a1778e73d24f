// Carrying mod M = 2^61 - 1, with or without the rough half of a hybrid point.

typedef long Word;
typedef Word Cluster[4];

// A word of a product, before it is carried: rest + laps 2^61.
typedef struct {
    ulong rest;
    int laps;
} Product;

// What a watched sweep has seen of how near its words came to being wrong.
typedef struct {
    uint largest, out_of_range;
} Margin;

#if HYBRID

typedef long Digit;

// The part of a point is the word x times its weight and the transform's gain. The exact half gives
// x mod M, and the rough half x / 2^32 with some error. What lies between them is a multiple of M,
// to within that error. Adding 1.5 2^52 to a float rounds it to a multiple of 2^29 = 2^61 / 2^32,
// if it is below 2^51.
INLINE Product recover_word(Z point, const int part, Base base, const Weight *steps, int j,
                            Margin *margin)
{
    const float rounder = 0x1.8p52f;
    const ulong exact = part ? point.exact.y : point.exact.x;
    const ulong remainder = fold(halve(exact, shift_at(base.gain, steps, j)));
    const float rough = rough_step(part ? point.rough.y : point.rough.x, base, steps, j, true);
    const float multiple = fma(rough, base.rough_inverse, -(float)high_half(remainder));
    const float raised = multiple + rounder;
    const int laps = as_int(raised) - as_int(rounder);

    margin->largest = max(margin->largest, as_uint(fabs(multiple - (raised - rounder))));
    margin->out_of_range |= (as_uint(raised) ^ as_uint(rounder)) >> 23;
    return (Product){remainder - laps, laps};
}

// The round-off, as a fraction of M.
#define margin_fraction(largest) (as_float(largest) * 0x1p-29f)

INLINE Digit low_digit(long word, uint bits)
{
    return shift_right(shift_left(word, 64 - bits), 64 - bits);
}

#else

typedef int Digit;

INLINE Product recover_word(Z point, const int part, Base base, const Weight *steps, int j,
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

// Cluster j has the parts of a[j] and b[j] as its words. This leaves a balanced digit of each word
// in x, and the carry out of each cluster in `carries`. With `watch`, it also multiplies by
// `factor`, and returns a fraction of M that would be a wrong word at 0.5; or 0.5 itself, if a word
// is too large to round or a carry too large to send.
INLINE float split_words(Cluster *x, ulong *carries, const Z *a, const Z *b,
                         local const Weight *row, Weight place, const Weight *steps, uint factor,
                         const bool watch)
{
    Margin margin = {0, 0};
    Base base[5];
    EACH (e, 0, 5)
        base[e] = combine(row[e], place);

    EACH (j, 0, CORE) {
        long carry = 0;
        EACH (e, 0, 4) {
            Product word = recover_word(e < 2 ? a[j] : b[j], e % 2, base[e], steps, j, &margin);
            if (watch)
                word.rest *= factor, word.laps *= factor;
            const uint bits = bits_at(base[e], base[e + 1], steps, j);
            x[j][e] = word.rest + carry;
            carry = split_digit(&x[j][e], bits);
            if (HYBRID)
                carry += shift_left((long)word.laps, 61 - bits);
        }
        carries[j] = carry;
        margin.out_of_range |=
            (uint)(high_half(carry) + (1 << (CARRY_BITS - 33))) >> (CARRY_BITS - 32);
    }
    return margin.out_of_range ? 0.5f : margin_fraction(margin.largest);
}

#define import_word(word, row, place, step) (word)
#define export_word(word, row, place, step) (word)

// The first word stays balanced; the second takes the rest, which is small beside it.
INLINE void absorb_carries(Cluster *x, const long *carries, local const Weight *row, Weight place,
                           const Weight *steps)
{
    const Base first = combine(row[0], place), second = combine(row[1], place);
    EACH (j, 0, CORE) {
        x[j][0] += carries[j];
        x[j][1] += split_digit(&x[j][0], bits_at(first, second, steps, j));
    }
}

// word 2^shift. It is within 2^60 + |word| / 2 + 1 of zero, which is tight enough for a butterfly.
INLINE ulong weigh(Digit word, uint shift)
{
    const ulong low = centred(shift_left(word, shift));
    return low + ((Digit)shift_right(word, 61 - shift) + (int)((uint)high_half(low) >> 31));
}

// The points of one line: the first two words of each cluster, or the last two.
INLINE void weigh_words(Z *v, Cluster *x, int line, local const Weight *row, Weight place,
                        const Weight *steps)
{
    const Base real = combine(row[2 * line], place), imaginary = combine(row[2 * line + 1], place);
    EACH (j, 0, CORE) {
        const Digit first = x[j][2 * line], second = x[j][2 * line + 1];
        const ulong2 exact = (ulong2)(weigh(first, shift_at(real.weight, steps, j)),
                                      weigh(second, shift_at(imaginary.weight, steps, j)));
#if HYBRID
        v[j].exact = exact;
        v[j].rough.x = rough_step((float)first * real.rough_weight, real, steps, j, false);
        v[j].rough.y =
            rough_step((float)second * imaginary.rough_weight, imaginary, steps, j, false);
#else
        v[j] = exact;
#endif
    }
}
