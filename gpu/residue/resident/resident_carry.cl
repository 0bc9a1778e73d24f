// Renewing a residue: undoing its transform, rounding and carrying its words, and transforming it
// again. A thread of the first stage has FIRST points, SPAN apart, so their carries all go to the
// next thread.

// They travel in the sender's own slots.
#define SLOT_CARRIES (16 / (int)sizeof(Carry))
#define CARRY_SLOTS ((FIRST + SLOT_CARRIES - 1) / SLOT_CARRIES)
typedef union {
    Z slots[CARRY_SLOTS];
    Carry of[CARRY_SLOTS * SLOT_CARRIES];
} Carries;

// What a group needs for renewing.
typedef struct {
    local Z *tile;
    global const Tables *tables;
    uint2 core_slots;
    uint short_bits; // the size of a word that is not long
} Workspace;

// As resident_ring.c reads it.
typedef struct {
    uint strain; // the largest, as a float's bits
    uint is_corrupt;
} Status;

INLINE uint2 word_bits(const Workspace *space, uint long_words, const int point)
{
    const uint first = long_words >> 2 * point, least = space->short_bits;
    return (uint2)(first & 1 ? least + 1 : least, first & 2 ? least + 1 : least);
}

// Undoes the first stage, and sends each point's carry.
// If `watched`, it returns how near a word came to being wrong, which it is at 0.5.
INLINE float send_carries(Digits *digits, const Workspace *space, bool watched,
                          const Extras *extras)
{
    const uint id = thread(), j = id / MEMBERS, long_words = space->tables->long_words[j];
    Z v[FIRST];
    EACH (i, 0, FIRST)
        v[i] = space->tile[i * PITCH + id];
    inverse_first(v);

    Carries carries = {{0}};
    float strain = 0;
    if (watched) {
        const uint carry_bits = 8 * sizeof(Carry) - 2;
        const float limit = ldexp(1.0f, (int)min(space->short_bits + carry_bits, 50u));
        EACH (i, 0, FIRST)
            strain = fmax(strain, strain_of(v[i], space->tables->inverses[i][j], limit));
    }
    EACH (i, 0, FIRST)
        carries.of[i] = split_point(&digits[i], v[i], space->tables->inverses[i][j],
                                    word_bits(space, long_words, i), i * SPAN + j, extras);
    EACH (s, 0, CARRY_SLOTS)
        space->tile[s * PITCH + id] = carries.slots[s];
    return strain;
}

INLINE void collect_carries(Carries *carries, const Workspace *space)
{
    const uint id = thread(), sender = id < MEMBERS ? id + (SPAN - 1) * MEMBERS : id - MEMBERS;
    EACH (s, 0, CARRY_SLOTS)
        carries->slots[s] = space->tile[s * PITCH + sender];
}

// The first thread's carries are from the last one's points before them, and one wraps round.
INLINE void first_stage(const Digits *digits, const Carries *carries, const Workspace *space,
                        const Extras *extras)
{
    const uint id = thread(), j = id / MEMBERS, long_words = space->tables->long_words[j];
    Z v[FIRST];
    EACH (i, 0, FIRST) {
        const Carry abreast = carries->of[i], before = carries->of[(i + FIRST - 1) % FIRST];
        v[i] = join_point(digits[i], j ? abreast : before, space->tables->weights[i][j],
                          word_bits(space, long_words, i), i * SPAN + j, extras);
    }
    dft_first(v);
    EACH (i, 0, FIRST)
        space->tile[i * PITCH + id] = storable(v[i]);
}

INLINE bool has_first_butterfly(void)
{
    return thread() < MEMBERS * SPAN;
}

// Returns the thread's strain, or 0 if it is not watched.
INLINE float renew(Spectrum x, const Workspace *space, bool watched, Extras extras)
{
    if (has_place())
        leave_core(space->tile, x, space->core_slots, space->tables);
    barrier(CLK_LOCAL_MEM_FENCE);
#if THIRD > 1
    middle_stage(space->tile, space->tables, false, false);
#endif
#if SECOND > 1
    middle_stage(space->tile, space->tables, true, false);
#endif

    Digits digits[FIRST] = {0};
    Carries carries = {{0}};
    float strain = 0;
    if (has_first_butterfly())
        strain = send_carries(digits, space, watched, &extras);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (has_first_butterfly())
        collect_carries(&carries, space);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (has_first_butterfly())
        first_stage(digits, &carries, space, &extras);
    barrier(CLK_LOCAL_MEM_FENCE);

#if SECOND > 1
    middle_stage(space->tile, space->tables, true, true);
#endif
#if THIRD > 1
    middle_stage(space->tile, space->tables, false, true);
#endif
    if (has_place())
        enter_core(x, space->tile, space->core_slots, space->tables);
    else // lest the old value take up registers all this while
        EACH (j, 0, CORE)
            x[j] = (Pair){(Z)0, (Z)0};
    return strain;
}

// Reports the largest of the group's. It uses the tile, so it comes after the last renewal.
INLINE void report_strain(global Status *status, float strain, const Workspace *space)
{
    local uint *largest = (local uint *)space->tile;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (thread() == 0)
        *largest = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_max(largest, as_uint(strain));
    barrier(CLK_LOCAL_MEM_FENCE);
    if (thread() == 0)
        atomic_max(&status->strain, *largest);
}
