// What both sweeps share: a tile of two lines, transformed in local memory and back.
//
// A line has FIRST * SECOND * THIRD * CORE points (THIRD may be 1), and each stage works in place
// on one digit of the position. Twiddles come before the butterflies and depend only on the
// frequency digits already made. The core stage holds both lines in registers, so the sweep's own
// step follows it directly, in digit-reversed order; then the stages are undone in reverse.
//
// A field's sums may outgrow what a butterfly takes. Multiplying by a twiddle makes a point "tight"
// again, and a point that has no twiddle is tightened instead.

#define LENGTH (FIRST * SECOND * THIRD * CORE)
#define SPAN (LENGTH / FIRST)  // from one input of a first-stage butterfly to the next
#define PLACES (LENGTH / CORE) // butterflies in a line's core stage
#define MIDDLE (SECOND > THIRD ? SECOND : THIRD)

// The twiddles of the middle stages, which a STAGED sweep copies to local memory.
#if STAGED
typedef local const Root *Twiddles;
#else
typedef global const Root *Twiddles;
#endif
#define THIRD_TWIDDLES (FIRST * SECOND)
#define MIDDLE_TWIDDLES (FIRST * SECOND + (THIRD > 1 ? PLACES : 0))

// With pitches of 1 and 4 mod 8 points, eight neighbouring threads hit different banks.
#define DIGIT_PITCH ((PLACES + 6) / 8 * 8 + 1)
#define LINE_PITCH ((CORE * DIGIT_PITCH + 3) / 8 * 8 + 4)
#define TILE_POINTS (2 * LINE_PITCH)
#define FIRST_STEP (SPAN / CORE)

INLINE uint slot(uint line, uint position)
{
    return line * LINE_PITCH + position % CORE * DIGIT_PITCH + position / CORE;
}

// In global memory a piece of four points holds two rows of two columns, k and the conjugate of -k,
// so that either sweep moves whole pieces. A pair of rows has `pitch` pieces.
INLINE uint cell(uint row, uint piece, uint side, uint pitch)
{
    return (row / 2 * pitch + piece) * 4 + side * 2 + row % 2;
}

// A thread's first-stage butterflies go in batches, as large as its registers allow, so that many
// loads are under way at once. The ids of a batch start at `base`.
#define FIRST_LAPS ((2 * SPAN + THREADS - 1) / THREADS)
#define BATCH (FIRST_LAPS * FIRST * sizeof(Z) <= 320 ? FIRST_LAPS : 1)
#define EACH_BATCH(base)                                                                           \
    _Pragma("unroll 1") for (uint base = 0; base < 2 * SPAN; base += BATCH * THREADS)
#define EACH_FIRST(lap, id, base)                                                                  \
    _Pragma("unroll") for (uint lap = 0, id = (base) + thread(); lap < BATCH;                      \
                           lap++, id += THREADS) if (2 * SPAN % THREADS == 0 || id < 2 * SPAN)

// When the core stage's threads are the ones that ran the stage before it, a warp suffices.
#if (THIRD > 1 ? THIRD : SECOND) == 2 * CORE && 16 % CORE == 0 && THREADS % 32 == 0
#define CORE_BARRIER() WARP_BARRIER()
#else
#define CORE_BARRIER() barrier(CLK_LOCAL_MEM_FENCE)
#endif

#define TWIDDLED(z, w, i) ((i) ? mul(z, (w)[i]) : tighten(z))
#define UNTWIDDLED(z, w, i) ((i) ? mul_conjugate(z, (w)[i]) : tighten(z))

// One middle stage. In a `folded` one, the upper half of the inputs is held conjugated. They stand
// for negative positions, so their twiddles are the conjugates of the lower half's.
INLINE void middle_stage(local Z *tile, Twiddles twiddles, const bool second, const bool folded,
                         const bool inverse)
{
    const int radix = second ? SECOND : THIRD, step = second ? THIRD : 1;
    SHARE (id, 2 * LENGTH / radix) {
        const uint rest = id / (2 * CORE), block = rest / step * radix;
        local Z *at = tile + slot(id / CORE % 2, id % CORE) + block * step + rest % step;
        Twiddles w = twiddles + (second ? 0 : THIRD_TWIDDLES) + block;
        Z v[MIDDLE];
        EACH (i, 0, MIDDLE)
            if (i < radix) {
                v[i] =
                    !inverse && folded && 2 * i >= radix ? conjugate(at[i * step]) : at[i * step];
                if (!inverse)
                    v[i] = folded && 2 * i > radix ? UNTWIDDLED(v[i], w, radix - i)
                                                   : TWIDDLED(v[i], w, i);
            }
        if (second)
            inverse ? inverse_second(v) : dft_second(v);
        else
            inverse ? inverse_third(v) : dft_third(v);
        // All twiddles are read before any store, which a compiler must assume could change them.
        EACH (i, 0, MIDDLE)
            if (inverse && i < radix)
                v[i] =
                    folded && 2 * i > radix ? TWIDDLED(v[i], w, radix - i) : UNTWIDDLED(v[i], w, i);
        EACH (i, 0, MIDDLE)
            if (i < radix)
                at[i * step] =
                    storable(inverse && folded && 2 * i >= radix ? conjugate(v[i]) : v[i]);
    }
}

INLINE void forward_middle(local Z *tile, Twiddles twiddles, const bool folded)
{
    middle_stage(tile, twiddles, true, folded, false);
#if THIRD > 1
    barrier(CLK_LOCAL_MEM_FENCE);
    middle_stage(tile, twiddles, false, false, false);
#endif
    CORE_BARRIER();
}

INLINE void inverse_middle(local Z *tile, Twiddles twiddles, const bool folded, bool wanted)
{
    CORE_BARRIER();
#if THIRD > 1
    if (wanted)
        middle_stage(tile, twiddles, false, false, true);
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
    if (wanted)
        middle_stage(tile, twiddles, true, folded, true);
}

// The core stage's twiddles are w^i. With DERIVE, only those for powers of two are read.
#define IS_READ(i) (!DERIVE || ((i) & ((i)-1)) == 0)

INLINE void read_core_roots(Root *w, global const Root *roots, uint place)
{
    EACH (i, 1, CORE)
        if (IS_READ(i))
            w[i] = roots[MIDDLE_TWIDDLES + i * PLACES + place];
}

// A load returns only after all those before it, even another group's and even from L1. So where
// registers allow, the core stage's tables are asked for a whole stage early.
#define READS_EARLY (DERIVE && PLACES <= THREADS)
#define OWN_PLACE min(thread(), PLACES - 1u)

INLINE void complete_twiddles(Root *w)
{
    EACH (i, 3, CORE)
        if (!IS_READ(i))
            w[i] = compose(w[i & (i - 1)], w[i & -i]);
}

INLINE void enter_core(Z *v, local const Z *tile, uint line, uint place, const Root *w)
{
    EACH (i, 0, CORE)
        v[i] = TWIDDLED(tile[slot(line, i) + place], w, i);
    dft_core(v);
}

INLINE void leave_core(Z *v, local Z *tile, uint line, uint place, const Root *w)
{
    inverse_core(v);
    EACH (i, 0, CORE)
        tile[slot(line, i) + place] = storable(UNTWIDDLED(v[i], w, i));
}
