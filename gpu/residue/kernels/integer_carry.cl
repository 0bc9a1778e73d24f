// Carrying and weighting mod M = 2^61 - 1.
//
// Word w starts at bit ceil(p w / N), and has weight r^(N f) for its phase f = frac(-p w / N),
// where r^N = 2. As 2 has order 61, r is itself a power of two, and a weight is a rotation. Phases
// add, and so do the shifts and starts, less one each time that the phases wrap.

typedef struct {
    uint phase;        // f 2^32, rounded up; a sum of three is off by less than 1 / N
    uint weight, gain; // shifts below 61: the weight, and all that a word comes back multiplied by
    uint offset;       // in bits, from the cluster's start
} Weight;

// The steps within a place are of N / CORE words, so their phases are whole CORE-ths, and only as
// much of a phase can make them wrap. With that part of it below a shift or an offset, a wrap is a
// borrow.
typedef struct {
    uint weight, gain, offset; // CORE times each, plus the CORE-ths that the phase has left to go
} Base;

#define CORE_PART(phase) ((phase) / (0x80000000u / CORE * 2))

// For x < 2 m.
INLINE uint mod(uint x, uint m)
{
    return min(x, x - m);
}

// The sum and 30, as points are held times 2^30; from 1 to 61, to be borrowed from.
INLINE uint add_shifts(uint a, uint b, uint wraps)
{
    return mod(mod(a + b, 61) + 29 - wraps, 61) + 1;
}

INLINE Base combine(Weight row, Weight place)
{
    const uint wraps = row.phase > ~place.phase, left = CORE_PART(~(row.phase + place.phase));
    return (Base){add_shifts(row.weight, place.weight, wraps) * CORE + left,
                  add_shifts(row.gain, place.gain, wraps) * CORE + left,
                  (row.offset + 2 - wraps) * CORE + left}; // only offsets' differences count
}

// A step's gain is its weight.
INLINE uint shift_at(uint base, const Weight *steps, int j)
{
    const uint step = j ? steps[j].weight * CORE - CORE_PART(steps[j].phase) : 0;
    return mod(base + step, 61 * CORE) / CORE;
}

// The size of the word that starts at `own`.
INLINE uint bits_at(Base own, Base next, const Weight *steps, int j)
{
    const uint step = j ? CORE_PART(steps[j].phase) : 0;
    return (next.offset - step) / CORE - (own.offset - step) / CORE;
}

// A cluster's words are the parts of its two points.
typedef long Word;
typedef Word Cluster[4];

INLINE void to_cluster(Cluster x, Z a, Z b)
{
    x[0] = a.x, x[1] = a.y, x[2] = b.x, x[3] = b.y;
}

// Leaves a balanced digit of so many bits in `word`, and returns the carry.
INLINE long split_digit(long *word, uint bits)
{
    const int digit = extend_sign((int)*word, bits);
    const long carry = shift_right(*word, bits) + ((uint)digit >> 31);
    *word = digit;
    return carry;
}

// Leaves a balanced digit in each word, and the carry out of each cluster in `carries`. With
// `watch`, it also multiplies by `factor` and returns the largest word as a fraction of M, which
// would wrap at 0.5; or 0.5 if a carry is too large to send.
INLINE float split_words(Cluster *x, ulong *carries, local const Weight *row, Weight place,
                         const Weight *steps, uint factor, const bool watch)
{
    uint largest = 0, carry_range = 0;
    Base base[5];
    EACH (e, 0, 5)
        base[e] = combine(row[e], place);

    EACH (j, 0, CORE) {
        long carry = 0;
        EACH (e, 0, 4) {
            ulong word = fold(halve(x[j][e], shift_at(base[e].gain, steps, j)));
            if (watch) {
                largest = max(largest, abs(high_half(word)));
                word *= factor;
            }
            x[j][e] = word + carry;
            carry = split_digit(&x[j][e], bits_at(base[e], base[e + 1], steps, j));
        }
        carries[j] = carry;
        carry_range |= high_half(carry) + (1 << (CARRY_BITS - 33));
    }
    return carry_range >> (CARRY_BITS - 32) ? 0.5f : largest * 0x1p-29f;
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

// word 2^shift, tight.
INLINE ulong weigh(int word, uint shift)
{
    const ulong low = centred(shift_left(word, shift));
    return low + ((int)shift_right(word, 61 - shift) + (int)((uint)high_half(low) >> 31));
}

// The points of one line: the first two words of each cluster, or the last two.
INLINE void weigh_words(Z *v, Cluster *x, int line, local const Weight *row, Weight place,
                        const Weight *steps)
{
    const Base real = combine(row[2 * line], place), imaginary = combine(row[2 * line + 1], place);
    EACH (j, 0, CORE)
        v[j] = (Z)(weigh((int)x[j][2 * line], shift_at(real.weight, steps, j)),
                   weigh((int)x[j][2 * line + 1], shift_at(imaginary.weight, steps, j)));
}
