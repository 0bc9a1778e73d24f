// Rounding, carrying and weighting, all in floating point.
//
// Word w starts at bit ceil(p w / N), and has weight 2^f for its phase f = frac(-p w / N). Phases
// add, so a weight is the product of one for the row, one for the thread's place and one for the
// step from there, too large by 2^s if the phases wrapped s times. Rather than correct the weights,
// we let the words be scaled: the four adjacent words of a cluster are held as multiples of their
// units, 2^(d - s), with d the bits from the cluster's start that the row alone would give.
//
// Adding 1.5 2^52 units rounds to a multiple of the unit, for values below 2^51 units. A word's own
// unit removes its round-off, and the next word's splits off its carry.

typedef struct {
    double weight, inverse;
    uint phase;   // f 2^32, rounded up; a sum of three is off by less than 1 / N
    uint rounder; // the high half of 1.5 2^(52 + d)
} Weight;

enum { EXPONENT_ONE = 1 << 20 };

INLINE uint wrapped(uint rounder, uint phase, uint step)
{
    return phase > ~step ? rounder - EXPONENT_ONE : rounder;
}

INLINE Weight combine(Weight row, Weight place)
{
    return (Weight){row.weight * place.weight, row.inverse * place.inverse, row.phase + place.phase,
                    wrapped(row.rounder, row.phase, place.phase)};
}

INLINE double rounder_at(Weight base, Weight step)
{
    return as_double((uint2)(0, wrapped(base.rounder, base.phase, step.phase)));
}

typedef double Word;
typedef Word Cluster[4];
typedef long Carry;

// Cluster j has the parts of a[j] and b[j] as its words. This leaves a balanced digit of each word
// in x, and the carry out of each cluster in the low CARRY_BITS of `carries`. With `watch`, it also
// multiplies by `factor` and returns the largest round-off, or 0.5 if a word was too large to round
// or a carry too large to send.
INLINE float split_words(Cluster *x, Carry *carries, const Z *a, const Z *b,
                         local const Weight *row, Weight place, STEP_WEIGHTS steps, uint factor,
                         const bool watch)
{
    EACH (j, 0, CORE)
        x[j][0] = a[j].x, x[j][1] = a[j].y, x[j][2] = b[j].x, x[j][3] = b[j].y;

    // A positive double's high half orders as it does, and subtracting exponents divides.
    const int least = -(127 + 52) * EXPONENT_ONE - EXPONENT_ONE / 2;
    int error = least;
    uint out_of_range = 0;

    double carry[CORE], raised[CORE], rounder[CORE]; // raised = rounder + carry
    Weight base = combine(row[0], place);
    EACH (j, 0, CORE)
        raised[j] = rounder[j] = rounder_at(base, steps[j]), carry[j] = 0;

    EACH (e, 0, 4) {
        const Weight next = combine(row[e + 1], place);
        EACH (j, 0, CORE) {
            const double y = j ? x[j][e] * steps[j].inverse : x[j][e];
            const double sum = fma(y, base.inverse, watch ? rounder[j] : raised[j]);
            double word = sum - rounder[j];
            if (watch) {
                const uint off = high_half(fma(y, base.inverse, -word)) & 0x7fffffff;
                error = opaque(max(error, (int)(off - high_half(rounder[j]))));
                out_of_range = opaque(out_of_range | (high_half(sum) ^ high_half(rounder[j])));
                word = fma(word, (double)factor, carry[j]);
            }
            rounder[j] = rounder_at(next, steps[j]);
            raised[j] = word + rounder[j];
            carry[j] = raised[j] - rounder[j];
            x[j][e] = settle(word - carry[j]);
        }
        base = next;
    }

    uint carry_range = 0;
    EACH (j, 0, CORE) {
        carries[j] = as_long(raised[j]);
        carry_range |= high_half(raised[j]) - high_half(rounder[j]) + (1 << (CARRY_BITS - 33));
    }
    const bool fits = out_of_range < EXPONENT_ONE && carry_range >> (CARRY_BITS - 32) == 0;
    return fits ? as_float((error - least) << 3) : 0.5f;
}

INLINE double import_word(long word, Weight row, Weight place, Weight step)
{
    const double rounder = rounder_at(combine(row, place), step);
    return as_double(as_long(rounder) + word) - rounder;
}

INLINE long export_word(double x, Weight row, Weight place, Weight step)
{
    const double rounder = rounder_at(combine(row, place), step);
    return as_long(x + rounder) - as_long(rounder);
}

// The first word stays balanced; the second takes the rest, which is small beside it.
INLINE void absorb_carries(Cluster *x, const Carry *carries, local const Weight *row, Weight place,
                           STEP_WEIGHTS steps)
{
    EACH (j, 0, CORE) {
        const double word = x[j][0] + import_word(carries[j], row[0], place, steps[j]);
        const double rounder = rounder_at(combine(row[1], place), steps[j]);
        const double carry = (word + rounder) - rounder;
        x[j][0] = word - carry;
        x[j][1] += carry;
    }
}

// The points of one line: the first two words of each cluster, or the last two.
INLINE void weigh_words(Z *v, Cluster *x, int line, local const Weight *row, Weight place,
                        STEP_WEIGHTS steps)
{
    const Z base = (Z)(row[2 * line].weight, row[2 * line + 1].weight) * place.weight;
    EACH (j, 0, CORE)
        v[j] = (Z)(x[j][2 * line], x[j][2 * line + 1]) * base * (j ? steps[j].weight : 1);
}
