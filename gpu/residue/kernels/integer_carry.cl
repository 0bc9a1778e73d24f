// Carrying mod M = 2^61 - 1, with or without the minor half of a hybrid point.

typedef long Word;
typedef Word Cluster[4];

// A word of a product, before it is carried: rest + laps 2^61.
typedef struct {
    ulong rest;
    long laps;
} Product;

#if HYBRID

typedef long Digit;

// The part of a point is the word times its weight and the transform's gain.
INLINE Product recover_word(Z point, const int part, Base base, STEP_WEIGHTS steps, int j,
                            Margin *margin)
{
    const ulong major = part ? point.major.y : point.major.x;
    const MinorPart minor = part ? point.minor.y : point.minor.x;
    const ulong remainder = fold(halve(major, shift_at(base.gain, steps, j)));
    const int laps = count_laps(minor, remainder, base, steps, j, margin);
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

// Cluster j has the parts of a[j] and b[j] as its words. This leaves a balanced digit of each word
// in x, and the carry out of each cluster in `carries`. With `watch`, it also multiplies by
// `factor`, and returns a fraction that would be a wrong word at 0.5; or 0.5 itself, if a word
// is too large to round or a carry too large to send.
INLINE float split_words(Cluster *x, ulong *carries, const Z *a, const Z *b,
                         local const Weight *row, Weight place, STEP_WEIGHTS steps, uint factor,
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
                carry += shift_left(word.laps, 61 - bits);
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
                           STEP_WEIGHTS steps)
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
                        STEP_WEIGHTS steps)
{
    const Base real = combine(row[2 * line], place), imaginary = combine(row[2 * line + 1], place);
    EACH (j, 0, CORE) {
        const Digit first = x[j][2 * line], second = x[j][2 * line + 1];
        const ulong2 major = (ulong2)(weigh(first, shift_at(real.weight, steps, j)),
                                      weigh(second, shift_at(imaginary.weight, steps, j)));
#if HYBRID
        v[j].major = major;
        v[j].minor.x = weigh_minor(first, real, steps, j);
        v[j].minor.y = weigh_minor(second, imaginary, steps, j);
#else
        v[j] = major;
#endif
    }
}
