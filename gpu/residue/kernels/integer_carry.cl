// Carrying and weighting mod M = 2^61 - 1.
//
// Word w starts at bit ceil(p w / N), and has weight r^(N f) for its phase f = frac(-p w / N),
// where r^N = 2. As 2 has order 61, r is itself a power of two, and a weight is a rotation. Phases
// add, and so do the shifts and starts, less one each time that the phases wrap.

typedef struct {
    uint phase;  // f 2^32, rounded up; a sum of three is off by less than 1 / N
    uint shift;  // below 61
    uint offset; // in bits, from the cluster's start
} Weight;

// A product gains 4, and the number of points, whose odd part the columns divide out. Every weight
// is divided by the rest, so that a product comes back with the weight that its factors had.
#define LOG2(n) popcount(((n) & -(n)) - 1)
#define GAIN (2 + LOG2(WIDTH) + LOG2(HEIGHT))

// A residue that goes from one row sweep straight into another gains the width.
INLINE Z skip_columns(Z z)
{
    return tighten((Z)(halve(z.x, LOG2(WIDTH)), halve(z.y, LOG2(WIDTH))));
}

// For x < 122.
INLINE uint mod61(uint x)
{
    return min(x, x - 61);
}

// Its shift is from 1 to 61, so that step_to() may take one off.
INLINE Weight combine(Weight row, Weight place)
{
    const uint wraps = row.phase > ~place.phase;
    return (Weight){row.phase + place.phase,
                    mod61(mod61(row.shift + place.shift) + (60 - GAIN) - wraps) + 1,
                    row.offset - wraps};
}

INLINE Weight step_to(Weight base, const Weight *steps, int j)
{
    const uint wraps = j && base.phase > ~steps[j].phase;
    return (Weight){0, mod61(base.shift + (j ? steps[j].shift : 0) - wraps), base.offset - wraps};
}

// A cluster's words are the parts of its two points.
typedef long Cluster[4];

INLINE void to_cluster(Cluster x, Z a, Z b)
{
    x[0] = a.x, x[1] = a.y, x[2] = b.x, x[3] = b.y;
}

// Leaves a balanced digit of so many bits in `word`, and returns the carry.
INLINE long split_digit(long *word, uint bits)
{
    const int digit = extend_sign((int)*word, bits);
    const long carry = (*word >> bits) + ((uint)digit >> 31);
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
    Weight base[5];
    EACH (e, 0, 5)
        base[e] = combine(row[e], place);

    EACH (j, 0, CORE) {
        long carry = 0;
        EACH (e, 0, 4) {
            const Weight own = step_to(base[e], steps, j);
            ulong word = fold(halve(x[j][e], own.shift));
            if (watch) {
                largest = max(largest, abs(high_half(word)));
                word *= factor;
            }
            x[j][e] = word + carry;
            carry = split_digit(&x[j][e], step_to(base[e + 1], steps, j).offset - own.offset);
        }
        carries[j] = carry;
        carry_range |= high_half(carry) + (1 << (CARRY_BITS - 33));
    }
    return carry_range >> (CARRY_BITS - 32) ? 0.5f : largest * 0x1p-29f;
}

#define import_word(word, row, place, steps, j) (word)
#define export_word(word, row, place, steps, j) (word)

// The first word stays balanced; the second takes the rest, which is small beside it.
INLINE void absorb_carries(Cluster *x, const long *carries, local const Weight *row, Weight place,
                           const Weight *steps)
{
    const Weight first = combine(row[0], place), second = combine(row[1], place);
    EACH (j, 0, CORE) {
        x[j][0] += carries[j];
        x[j][1] += split_digit(&x[j][0],
                               step_to(second, steps, j).offset - step_to(first, steps, j).offset);
    }
}

// word 2^shift, tight.
INLINE ulong weigh(int word, uint shift)
{
    return centred((ulong)word << shift) + (((int)((long)word >> (60 - shift)) + 1) >> 1);
}

// The points of one line: the first two words of each cluster, or the last two.
INLINE void weigh_words(Z *v, Cluster *x, int line, local const Weight *row, Weight place,
                        const Weight *steps)
{
    const Weight real = combine(row[2 * line], place),
                 imaginary = combine(row[2 * line + 1], place);
    EACH (j, 0, CORE)
        v[j] = (Z)(weigh((int)x[j][2 * line], step_to(real, steps, j).shift),
                   weigh((int)x[j][2 * line + 1], step_to(imaginary, steps, j).shift));
}
