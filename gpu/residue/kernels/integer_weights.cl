// Weights mod M = 2^61 - 1, and the sizes of the words.
//
// Word w starts at bit ceil(p w / N), and has weight r^(N f) for its phase f = frac(-p w / N),
// where r^N = 2. As 2 has order 61, r is itself a power of two, and a weight is a rotation. Phases
// add, and so do the shifts and starts, less one each time that the phases wrap past 1.
// The rough half of a hybrid point has the weight 2^f, which halves at each wrap.

typedef struct {
    uint phase;        // f 2^32, rounded up; a sum of three is off by less than 1 / N
    uint weight, gain; // shifts below 61: the weight, and all that a word comes back multiplied by
    uint offset;       // in bits, from the cluster's start
#if HYBRID
    float rough_weight, rough_inverse;
#endif
} Weight;

// A row's weight times a place's. The steps from there are of N / CORE words, so their phases are
// whole CORE-ths, and only as much of a phase can make them wrap. With that part of it below a
// shift or an offset, a wrap is a borrow.
typedef struct {
    uint weight, gain, offset; // CORE times each, plus the CORE-ths that the phase has left to go
#if HYBRID
    float rough_weight, rough_inverse;
#endif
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
    Base base;
    base.weight = add_shifts(row.weight, place.weight, wraps) * CORE + left;
    base.gain = add_shifts(row.gain, place.gain, wraps) * CORE + left;
    base.offset = (row.offset + 2 - wraps) * CORE + left; // only offsets' differences count
#if HYBRID
    base.rough_weight = row.rough_weight * place.rough_weight * (wraps ? 0.5f : 1);
    base.rough_inverse = row.rough_inverse * place.rough_inverse * (wraps ? 2.0f : 1);
#endif
    return base;
}

// The phase of step j, in CORE-ths.
INLINE uint step_phase(const Weight *steps, int j)
{
    return j ? CORE_PART(steps[j].phase) : 0;
}

// A base's weight or gain, with step j's. A step's gain is its weight.
INLINE uint shift_at(uint base, const Weight *steps, int j)
{
    const uint step = j ? steps[j].weight * CORE - step_phase(steps, j) : 0;
    return mod(base + step, 61 * CORE) / CORE;
}

// The size of the word that starts at `own`.
INLINE uint bits_at(Base own, Base next, const Weight *steps, int j)
{
    return (next.offset - step_phase(steps, j)) / CORE - (own.offset - step_phase(steps, j)) / CORE;
}

#if HYBRID
// x times step j's rough weight, or its inverse.
INLINE float rough_step(float x, Base base, const Weight *steps, int j, const bool inverse)
{
    if (j == 0)
        return x;
    x *= inverse ? steps[j].rough_inverse : steps[j].rough_weight;
    if (base.offset % CORE < step_phase(steps, j))
        x *= inverse ? 2.0f : 0.5f;
    return x;
}
#endif
