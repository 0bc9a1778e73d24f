// What both sweeps share: a tile of two lines, transformed in local memory and back.
//
// A line has FIRST * SECOND * THIRD * CORE points (THIRD may be 1), and each stage is a layer of
// butterflies of that radix, in place. A stage replaces one digit of the position by a digit of the
// frequency. Its twiddles come before its butterflies, and depend only on the frequency digits
// already made. Nothing is reordered: the last, "core" stage has both lines' points in one thread's
// registers, so the sweep's own step follows it there, and then the stages are undone in reverse.
//
// After the first stage, points with different first digits never meet until it is undone. So a
// tile that is too large for local memory goes through it in ROUNDS, each with its share of those
// digits, while the other points stay stowed in the registers of the first stage.
//
// In a finite field, sums may outgrow what a butterfly takes. Multiplying by a twiddle makes a
// point "tight" again, and a point that has no twiddle is tightened instead.

#define LENGTH (FIRST * SECOND * THIRD * CORE)
#define SPAN (LENGTH / FIRST)  // from one input of a first-stage butterfly to the next
#define PLACES (LENGTH / CORE) // butterflies in a line's core stage
#define MIDDLE (SECOND > THIRD ? SECOND : THIRD)

#define ROUND_DIGITS (FIRST / ROUNDS)
#define ROUND_PLACES (PLACES / ROUNDS)
#define STOWED (FIRST - ROUND_DIGITS) // of a first-stage butterfly's points

// A line's table of roots has the second stage's twiddles, the third's, and then the core's.
#define SECOND_TWIDDLES (FIRST * SECOND)
#define MIDDLE_TWIDDLES (SECOND_TWIDDLES + (THIRD > 1 ? PLACES : 0))

// A STAGED sweep copies each round's middle twiddles to local memory.
#define ROUND_TWIDDLES (MIDDLE_TWIDDLES / ROUNDS)
#define ROUND_SECOND_TWIDDLES (SECOND_TWIDDLES / ROUNDS)
#if STAGED
typedef local const StagedRoot *Roots;
#else
typedef global const Root *Roots;
#endif

typedef struct {
    Roots second, third;
} Twiddles;

// Where the table has a round's twiddle number `at`.
INLINE uint root_index(uint round, uint at)
{
    if (ROUNDS == 1)
        return at;
    if (at < ROUND_SECOND_TWIDDLES)
        return round * ROUND_SECOND_TWIDDLES + at;
    return SECOND_TWIDDLES + round * ROUND_PLACES + at - ROUND_SECOND_TWIDDLES;
}

// A point's slot in local memory. With pitches of 1 and 4 mod 8 points, eight neighbouring threads
// hit different banks.
#define DIGIT_PITCH ((ROUND_PLACES + 6) / 8 * 8 + 1)
#define LINE_PITCH ((CORE * DIGIT_PITCH + 3) / 8 * 8 + 4)
#define TILE_SLOTS (2 * LINE_PITCH)
#define FIRST_STEP (SPAN / CORE) // in slots, between a first-stage butterfly's points

INLINE uint slot(uint line, uint position)
{
    return line * LINE_PITCH + position % CORE * DIGIT_PITCH + position / CORE;
}

// NVIDIA lets a kernel declare 48 KB of local memory. A larger tile comes with the launch.
#if LAUNCH_BRINGS_TILE
DECLARE_LAUNCH_LOCAL_MEMORY;
#define DECLARE_TILE(name) local Body *const name = (local Body *)LAUNCH_LOCAL_MEMORY()
#else
#define DECLARE_TILE(name) local Body name[BODIES_FOR(TILE_SLOTS)]
#endif

// A thread's first-stage butterflies go in batches, as large as its registers allow, so that many
// loads are under way at once. The ids of a batch start at `base`.
#define FIRST_LAPS ((2 * SPAN + THREADS - 1) / THREADS)
#define BATCH (ROUNDS > 1 || FIRST_LAPS * FIRST * SLOT_BYTES <= 320 ? FIRST_LAPS : 1)
#define EACH_BATCH(base)                                                                           \
    _Pragma("unroll 1") for (uint base = 0; base < 2 * SPAN; base += BATCH * THREADS)
#define EACH_FIRST(lap, id, base)                                                                  \
    _Pragma("unroll") for (uint lap = 0, id = (base) + thread(); lap < BATCH;                      \
                           lap++, id += THREADS) if (2 * SPAN % THREADS == 0 || id < 2 * SPAN)

// The same butterflies on the way back. Registers cannot be indexed, so stowed points unroll it.
#if ROUNDS > 1
#define EACH_LAST(lap, id) EACH_FIRST (lap, id, 0)
#define STOWED_IN(lap) stowed[lap]
#else
#define EACH_LAST(lap, id) SHARE (id, 2 * SPAN)
#define STOWED_IN(lap) stowed[0]
#endif

#define EACH_ROUND(round) _Pragma("unroll 1") for (uint round = 0; round < ROUNDS; round++)

// Hands a first-stage butterfly's outputs to the first round, and stows the rest.
INLINE void leave_first(const Z *v, Slots at, Z *stowed)
{
    EACH (i, 0, ROUND_DIGITS)
        put(at, i * FIRST_STEP, v[i]);
    EACH (i, 0, STOWED)
        stowed[i] = v[ROUND_DIGITS + i];
}

// The stowed points are a queue: the next round's leave its front, and the last round's join it.
INLINE void change_round(Slots at, Z *stowed)
{
    EACH (i, 0, ROUND_DIGITS) {
        const Z done = get(at, i * FIRST_STEP);
        put(at, i * FIRST_STEP, stowed[i]);
        EACH (ahead, 0, ROUNDS - 1) {
            const int own = ahead * ROUND_DIGITS + i;
            if (ahead < ROUNDS - 2)
                stowed[own] = stowed[own + ROUND_DIGITS];
            else
                stowed[own] = done;
        }
    }
}

INLINE void reenter_first(Z *v, Slots at, const Z *stowed)
{
    EACH (i, 0, STOWED)
        v[i] = stowed[i];
    EACH (i, 0, ROUND_DIGITS)
        v[STOWED + i] = get(at, i * FIRST_STEP);
}

// When the core stage's threads are the ones that ran the stage before it, a warp suffices.
#if (THIRD > 1 ? THIRD : SECOND) == 2 * CORE && 16 % CORE == 0 && THREADS % 32 == 0
#define CORE_BARRIER() WARP_BARRIER()
#else
#define CORE_BARRIER() barrier(CLK_LOCAL_MEM_FENCE)
#endif

// Input i of a butterfly, times its twiddle w or the conjugate of that. Input 0 has none.
#define TWIDDLED(z, w, i) ((i) ? mul(z, w) : tighten(z))
#define UNTWIDDLED(z, w, i) ((i) ? mul_conjugate(z, w) : tighten(z))

// In a `folded` stage, the upper half of a butterfly's inputs is held conjugated. They stand for
// negative positions, so their twiddles are the conjugates of the lower half's.
INLINE void middle_butterfly(Slots at, Roots w, const bool second, const bool folded)
{
    const int radix = second ? SECOND : THIRD, step = second ? THIRD : 1;
    Z v[MIDDLE];
    EACH (i, 0, MIDDLE) {
        if (i >= radix)
            continue;
        v[i] = get(at, i * step);
        if (folded && 2 * i >= radix)
            v[i] = conjugate(v[i]);
        if (folded && 2 * i > radix)
            v[i] = UNTWIDDLED(v[i], whole_root(w[radix - i]), i);
        else
            v[i] = TWIDDLED(v[i], whole_root(w[i]), i);
    }
    if (second)
        dft_second(v);
    else
        dft_third(v);
    EACH (i, 0, MIDDLE)
        if (i < radix)
            put(at, i * step, v[i]);
}

INLINE void undo_middle_butterfly(Slots at, Roots w, const bool second, const bool folded)
{
    const int radix = second ? SECOND : THIRD, step = second ? THIRD : 1;
    Z v[MIDDLE];
    EACH (i, 0, MIDDLE)
        if (i < radix)
            v[i] = get(at, i * step);
    if (second)
        inverse_second(v);
    else
        inverse_third(v);
    // All twiddles are read before any store, which a compiler must assume could change them.
    EACH (i, 0, MIDDLE) {
        if (i >= radix)
            continue;
        if (folded && 2 * i > radix)
            v[i] = TWIDDLED(v[i], whole_root(w[radix - i]), i);
        else if (DUAL && second) // even input 0 is to be scaled; see columns.cl
            v[i] = mul_conjugate(v[i], whole_root(w[i]));
        else
            v[i] = UNTWIDDLED(v[i], whole_root(w[i]), i);
        if (folded && 2 * i >= radix)
            v[i] = conjugate(v[i]);
    }
    EACH (i, 0, MIDDLE)
        if (i < radix)
            put(at, i * step, v[i]);
}

// The second stage of a round, or the third.
INLINE void middle_stage(Slots tile, Roots twiddles, const bool second, const bool folded,
                         const bool inverse)
{
    const int radix = second ? SECOND : THIRD, step = second ? THIRD : 1;
    SHARE (id, 2 * LENGTH / ROUNDS / radix) {
        const uint rest = id / (2 * CORE), block = rest / step * radix;
        const Slots at =
            slots_from(tile, slot(id / CORE % 2, id % CORE) + block * step + rest % step);
        if (inverse)
            undo_middle_butterfly(at, twiddles + block, second, folded);
        else
            middle_butterfly(at, twiddles + block, second, folded);
    }
}

INLINE void forward_middle(Slots tile, Twiddles twiddles, const bool folded)
{
    middle_stage(tile, twiddles.second, true, folded, false);
#if THIRD > 1
    barrier(CLK_LOCAL_MEM_FENCE);
    middle_stage(tile, twiddles.third, false, false, false);
#endif
    CORE_BARRIER();
}

// A group that does not want the result still meets the barriers.
INLINE void inverse_middle(Slots tile, Twiddles twiddles, const bool folded, bool wanted)
{
    CORE_BARRIER();
#if THIRD > 1
    if (wanted)
        middle_stage(tile, twiddles.third, false, false, true);
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
    if (wanted)
        middle_stage(tile, twiddles.second, true, folded, true);
}

// A core butterfly's twiddles are the powers w^i of one root. With DERIVE, only those for powers of
// two are read, and the rest are products of them.
#define IS_READ(i) (!DERIVE || ((i) & ((i)-1)) == 0)

INLINE void read_core_roots(Root *w, global const Root *roots, uint place)
{
    EACH (i, 1, CORE)
        if (IS_READ(i))
            w[i] = roots[MIDDLE_TWIDDLES + i * PLACES + place];
}

INLINE void complete_twiddles(Root *w)
{
    EACH (i, 3, CORE)
        if (!IS_READ(i))
            w[i] = compose(w[i & (i - 1)], w[i & -i]);
}

// A load returns only after all those before it, even another group's and even from L1. So where
// registers allow, the core stage's tables are asked for a whole stage early.
#define READS_EARLY (DERIVE && ROUND_PLACES <= THREADS)

INLINE uint own_place(uint round)
{
    return round * ROUND_PLACES + min(thread(), ROUND_PLACES - 1u);
}

// `at` is the tile from the butterfly's first slot on.
INLINE void enter_core(Z *v, Slots at, uint line, const Root *w)
{
    EACH (i, 0, CORE)
        v[i] = TWIDDLED(get(at, slot(line, i)), w[i], i);
    dft_core(v);
}

INLINE void leave_core(Z *v, Slots at, uint line, const Root *w)
{
    inverse_core(v);
    EACH (i, 0, CORE)
        put(at, slot(line, i), UNTWIDDLED(v[i], w[i], i));
}
