// The whole transform of a few residues, within one group. docs/internals/batches.md has the plan,
// and blueprint.c defines the names in capitals that no file does.
//
// A residue has FIRST * SECOND * THIRD * CORE points of two words each; the middle radices may be
// 1. As in line.cl, each stage replaces one digit of the position by a digit of the frequency, in
// place, and its twiddles depend only on the digits made so far. Those make the point's class.
//
// Each stage numbers the butterflies of all the group's MEMBERS together, the member changing
// fastest, and then the first digit of the class. As PITCH = MEMBERS mod 8, neighbouring threads
// then hit different banks, whatever the radices.

#define SPAN (SECOND * THIRD * CORE)     // butterflies in a member's first stage
#define CLASSES (FIRST * SECOND * THIRD) // and in its core stage
#define PLACES (CLASSES / 2 + 1)         // place k has the classes k and -k, which may be the same
#define CELLS (2 * CORE * PLACES)        // of a register

// As constants.c lays them out. Twiddles are by input and class, and weights by position.
typedef struct {
    Root second[SECOND][FIRST], third[THIRD][FIRST * SECOND];
    Root core[CORE][PLACES], core_duals[CORE][PLACES];
    Weights weights[FIRST][SPAN], inverses[FIRST][SPAN];
    uint long_words[SPAN]; // bit 2 i + e is set if word e of a first butterfly's point i is long
} Tables;

// The transforms of a residue and of its conjugate, at one frequency.
typedef struct {
    Z a, b;
} Pair;

// What a thread holds of a residue: the CORE frequencies of one place.
typedef Pair Spectrum[CORE];

#if LAUNCH_BRINGS_TILE
DECLARE_LAUNCH_LOCAL_MEMORY;
#define DECLARE_TILE(name) local Z *const name = (local Z *)LAUNCH_LOCAL_MEMORY()
#else
#define DECLARE_TILE(name) local Z name[FIRST * PITCH + LOCAL_POOL * MEMBERS * CELLS]
#endif

INLINE uint own_member(void)
{
    return get_group_id(0) * MEMBERS + thread() % MEMBERS;
}

INLINE bool has_place(void)
{
    return thread() < MEMBERS * PLACES;
}

INLINE uint own_place(void)
{
    return thread() / MEMBERS;
}

INLINE Pair load_pair(global const Z *place, const int j)
{
    return (Pair){place[2 * j * PLACES], place[(2 * j + 1) * PLACES]};
}

INLINE void store_pair(global Z *place, const int j, Pair pair)
{
    place[2 * j * PLACES] = pair.a;
    place[(2 * j + 1) * PLACES] = pair.b;
}

INLINE Pair add_pairs(Pair x, Pair y)
{
    return (Pair){tighten(add(x.a, y.a)), tighten(add(x.b, y.b))};
}

INLINE Pair subtract_pairs(Pair x, Pair y)
{
    return (Pair){tighten(sub(x.a, y.a)), tighten(sub(x.b, y.b))};
}

// With w the root of the frequency, (a, b)(c, d) = (a c - u, b d - u) for
// u = (1 + w)(a - b)(c - d) / 4.
INLINE Pair multiply_pairs(Pair x, Pair y, Z w)
{
    const Z gaps = product(tighten(sub(x.a, x.b)), tighten(sub(y.a, y.b)));
    const Z u = mul(gaps, quarter_of_one_plus(w));
    return (Pair){mul_sub(x.a, y.a, u), mul_sub(x.b, y.b, u)};
}

INLINE Pair square_pair(Pair x, Z w)
{
    const Z u = mul(square(tighten(sub(x.a, x.b))), quarter_of_one_plus(w));
    return (Pair){square_sub(x.a, u), square_sub(x.b, u)};
}

// The roots of the thread's frequencies, as those two take them.
INLINE void read_frequencies(Z *w, global const Tables *tables)
{
    core_roots_from(w, rotatable(tables->core[1][own_place()]));
}

INLINE void middle_butterfly(Z *v, const bool second, const bool forwards)
{
    if (second && forwards)
        dft_second(v);
    else if (second)
        inverse_second(v);
    else if (forwards)
        dft_third(v);
    else
        inverse_third(v);
}

// The second stage or the third, forwards or back. It ends with a barrier.
INLINE void middle_stage(local Z *tile, global const Tables *tables, const bool second,
                         const bool forwards)
{
    const int radix = second ? SECOND : THIRD;
    const uint classes = second ? FIRST : FIRST * SECOND, span = second ? THIRD * CORE : CORE;
    const uint count = MEMBERS * classes * span;
    EACH (lap, 0, (count + THREADS - 1) / THREADS) {
        const uint id = lap * THREADS + thread();
        if (id >= count)
            continue;
        const uint class = id / MEMBERS % classes, offset = id / MEMBERS / classes;
        const uint position = class / FIRST * radix * span + offset;
        local Z *at = tile + class % FIRST * PITCH + position * MEMBERS + id % MEMBERS;
        global const Root *w = (second ? tables->second[0] : tables->third[0]) + class;

        Z v[SECOND > THIRD ? SECOND : THIRD];
        EACH (i, 0, radix) {
            v[i] = at[i * span * MEMBERS];
            if (forwards)
                v[i] = i ? mul(v[i], w[i * classes]) : tighten(v[i]);
        }
        middle_butterfly(v, second, forwards);
        EACH (i, 0, radix)
            if (!forwards)
                v[i] = i ? mul_conjugate(v[i], w[i * classes]) : tighten(v[i]);
        EACH (i, 0, radix)
            at[i * span * MEMBERS] = storable(v[i]);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
}

// The slots at which the thread's two core butterflies start.
INLINE uint2 core_slots(void)
{
    const uint2 class = (uint2)(own_place(), (CLASSES - own_place()) % CLASSES);
    const uint2 position = (class / FIRST % SECOND * THIRD + class / (FIRST * SECOND)) * CORE;
    return class % FIRST * PITCH + position * MEMBERS + thread() % MEMBERS;
}

// The conjugate of class -k is class k of the conjugate, so both butterflies take one twiddle.
INLINE void enter_core(Spectrum x, local const Z *tile, uint2 slots, global const Tables *tables)
{
    const uint place = own_place();
    Z a[CORE], b[CORE];
    EACH (i, 0, CORE) {
        const Z own = tile[slots.x + i * MEMBERS], other = conjugate(tile[slots.y + i * MEMBERS]);
        a[i] = i ? mul(own, tables->core[i][place]) : tighten(own);
        b[i] = i ? mul(other, tables->core[i][place]) : tighten(other);
    }
    dft_core(a);
    dft_core(b);
    EACH (j, 0, CORE)
        x[j] = (Pair){tighten(a[j]), tighten(b[j])};
}

// If SCALED, the twiddles' duals also divide by the length's odd factor, as in columns.cl.
INLINE void leave_core(local Z *tile, const Spectrum x, uint2 slots, global const Tables *tables)
{
    const uint place = own_place();
    Z a[CORE], b[CORE];
    EACH (j, 0, CORE) {
        a[j] = x[j].a;
        b[j] = x[j].b;
    }
    inverse_core(a);
    inverse_core(b);
    EACH (i, 0, CORE) {
        const Root w = SCALED ? tables->core_duals[i][place] : tables->core[i][place];
        a[i] = i || SCALED ? mul_conjugate(a[i], w) : tighten(a[i]);
        b[i] = i || SCALED ? mul_conjugate(b[i], w) : tighten(b[i]);
    }
    EACH (i, 0, CORE) {
        tile[slots.y + i * MEMBERS] = storable(conjugate(b[i]));
        tile[slots.x + i * MEMBERS] = storable(a[i]);
    }
}
