// Weights mod M = 2^61 - 1, and the sizes of the words.
//
// Word w starts at bit ceil(p w / N), and has weight r^(N f) for its phase f = frac(-p w / N),
// where r^N = 2. As 2 has order 61, r is itself a power of two, and a weight is a rotation. Phases
// add, and so do the shifts and starts, less one each time that the phases wrap past 1.
// The minor half of a hybrid point has weights of its own, in m31_words.cl and fp32_words.cl.

typedef struct {
    uint phase;        // f 2^32, rounded up; a sum of three is off by less than 1 / N
    uint weight, gain; // shifts below 61: the weight, and all that a word comes back multiplied by
    uint offset;       // in bits, from the cluster's start
#if WITH_M31
    uint m31_weight, m31_gain;
#endif
#if WITH_FP32
    float fp32_weight, fp32_gain;
#endif
} Weight;

// A row's weight times a place's. The steps from there are of N / CORE words, so their phases are
// whole CORE-ths, and only as much of a phase can make them wrap. With that part of it below a
// shift or an offset, a wrap is a borrow.
typedef struct {
    uint weight, gain, offset; // CORE times each, plus the CORE-ths that the phase has left to go
#if WITH_M31
    uint m31_weight, m31_gain;
#endif
#if WITH_FP32
    float fp32_weight, fp32_gain;
#endif
} Base;

#define CORE_PART(phase) ((phase) / (0x80000000u / CORE * 2))

// For x < 2 m.
INLINE uint mod(uint x, uint m)
{
    return min(x, x - m);
}

// The sum of three shifts mod `order`; from 1 to that, to be borrowed from. The last is not 0.
INLINE uint add_shifts(uint a, uint b, uint c, const uint order)
{
    return mod(mod(a + b, order) + c - 1, order) + 1;
}

#if WITH_M31
INLINE void m31_combine(Base *base, Weight row, Weight place, uint wraps, uint left);
#endif
#if WITH_FP32
INLINE void fp32_combine(Base *base, Weight row, Weight place, uint wraps);
#endif

// Points are held times 2^30.
INLINE Base combine(Weight row, Weight place)
{
    const uint wraps = row.phase > ~place.phase, left = CORE_PART(~(row.phase + place.phase));
    Base base;
    base.weight = add_shifts(row.weight, place.weight, 30 - wraps, 61) * CORE + left;
    base.gain = add_shifts(row.gain, place.gain, 30 - wraps, 61) * CORE + left;
    base.offset = (row.offset + 2 - wraps) * CORE + left; // only offsets' differences count
#if WITH_M31
    m31_combine(&base, row, place, wraps, left);
#endif
#if WITH_FP32
    fp32_combine(&base, row, place, wraps);
#endif
    return base;
}

// The phase of step j, in CORE-ths.
INLINE uint step_phase(STEP_WEIGHTS steps, int j)
{
    return j ? CORE_PART(steps[j].phase) : 0;
}

// A base's weight or gain, with the shift of step j. A step's gain is its weight.
INLINE uint add_step(uint base, uint shift, STEP_WEIGHTS steps, int j, const uint order)
{
    const uint step = j ? shift * CORE - step_phase(steps, j) : 0;
    return mod(base + step, order * CORE) / CORE;
}

INLINE uint shift_at(uint base, STEP_WEIGHTS steps, int j)
{
    return add_step(base, steps[j].weight, steps, j, 61);
}

// The size of the word that starts at `own`.
INLINE uint bits_at(Base own, Base next, STEP_WEIGHTS steps, int j)
{
    return (next.offset - step_phase(steps, j)) / CORE - (own.offset - step_phase(steps, j)) / CORE;
}

// What a watched sweep has seen of how near its words came to being wrong.
typedef struct {
    uint largest, out_of_range;
} Margin;
