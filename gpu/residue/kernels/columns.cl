// The column sweep: finishes the transform of two columns, multiplies point by point, and undoes
// it.
//
// Two real words are packed in each complex point, so a product needs frequency k and frequency -k
// together. The tile's lines are column k and the conjugate of column -k. They take the same
// twiddles, and their outputs a = T(z) and b = T(conj z) are then side by side, at equal frequency.
//
// A transform in two dimensions has a layer of twiddles between them, w^(k row). That factor splits
// by the row's digits, so each stage's own twiddles take on a part of it: the tile's "twist".
//
// A twiddle is undone by multiplying by a conjugate. In a finite field, a root of odd order is
// real, and its conjugate is not its inverse. Twists are chosen to be free of such roots, but with
// DUAL the line's own twiddles are not. Their table is then followed by their duals, conj(1 / w),
// whose conjugates are their inverses.
//
// The way back must also divide by the length's odd factor, which no weight can. With DUAL the
// second stage's duals do so. With SCALED the first stage does, by a second table of twists.
//
// The BANDS of rows.cl have had their part of the twist already, which spares the first stage that.

enum { SQUARE, PREPARE, MULTIPLY, MULTIPLY_SUM, RESTORE };

// To restore a multiplicand is just the way back. A kernel for all modes goes there all the same,
// with the multiplicand for its input, and so has no barrier in a branch.
#define GOES_THERE (FOR_ALL_MODES || MODE != RESTORE)

// The buffers of one member.
typedef struct {
    global Body *out;
    global const Body *in, *other, *m, *n;
    int in_sign, m_sign;
} Buffers;

#define COLUMN_PAIRS (WIDTH / 2 + 1)
#define TWISTS (FIRST + SECOND + THIRD + CORE) // a tile's: one for each input of each stage
#define ALL_ROOTS (MIDDLE_TWIDDLES + LENGTH)
#define ALL_TWISTS (COLUMN_PAIRS * OUTER * TWISTS)
#define WAYS (1 + SCALED)                     // of twists: there, and back
#define BAND_INPUT(i) ((i) % (FIRST / BANDS)) // which of its band's inputs, in the first stage
#define COLUMN_STEP                                                                                \
    (SPAN / 2 * 4 * ROW_PIECES) // in cells, between a first-stage butterfly's points

// Where a buffer has one point of a line.
typedef struct {
    uint cell;
    bool flipped; // it is stored as the conjugate of what is wanted
    bool is_copy; // it is the other line's conjugate, and is not stored
} Source;

// Most pieces hold a tile's two lines. The exceptions are the columns that are multiples of half
// the row sweep's span, which that sweep leaves in the pieces of class 0 and which pair up among
// themselves. Columns 0 and WIDTH / 2 are each their own partner, which makes one more tile.
INLINE Source find_column(uint pair, uint line, uint row)
{
    const uint classes = WIDTH / 2 / ROW_FIRST, n = pair / classes;
    if (pair % classes != 0)
        return (Source){cell(row, pair, line), false, false};

    // The column is so many half spans along. Odd ones lie on side 1, in reverse order.
    const uint half_spans = 2 * ROW_FIRST;
    const uint multiple = line ? (half_spans - n) % half_spans : n;
    const uint side = multiple % 2;
    const uint piece = (side ? half_spans - 1 - multiple : multiple) / 2 * classes;
    return (Source){cell(row, piece, side), side != line, line && n % ROW_FIRST == 0};
}

// Where the outer pass leaves that point: unflipped in its own cell, or if it is a copy, in the
// piece that is spare.
INLINE uint outer_cell(uint pair, uint line, uint row)
{
    const Source source = find_column(pair, line, row);
    return source.is_copy ? cell(row, WIDTH / 2, pair != 0) : source.cell;
}

INLINE Source first_source(uint tile, uint id)
{
    const uint line = id / 2 % 2, row = id / 4 * 2 + id % 2;
    if (OUTER == 1)
        return find_column(tile, line, row);
    return (Source){outer_cell(tile % COLUMN_PAIRS, line, tile / COLUMN_PAIRS * LENGTH + row)};
}

INLINE uint first_slot(uint id)
{
    return slot(id / 2 % 2, id / 4 * 2 + id % 2);
}

INLINE void load_batch(Z inputs[BATCH][FIRST], global const Body *in, uint tile, uint base,
                       const int halves)
{
    EACH_FIRST (lap, id, base)
        EACH (i, 0, FIRST)
            inputs[lap][i] = load(in, first_source(tile, id).cell, i * COLUMN_STEP, halves);
}

// Two neighbouring tiles share their cache lines, and memory gives whole lines much faster than
// halves. So each asks for both tiles' pieces in every other pair of rows, unless the row sweep has
// kept them.
INLINE void fetch_ahead(global const Body *in, uint tile)
{
    if (AHEAD && OUTER == 1 && tile < WIDTH / 2 && tile >= WIDTH / 2 / ROW_FIRST * ROW_KEPT)
        SHARE (id, LENGTH / 4)
            fetch_to_cache(in + cell(4 * id + tile % 2 * 2, tile & ~1, 0));
}

// A round's middle twiddles are each a root times a twist. Reading and multiplying are separate, so
// that the tile's points can be asked for in between.
#define TABLE_LAPS ((ROUND_TWIDDLES + THREADS - 1) / THREADS)
#define TWIST_LAPS ((TWISTS + THREADS - 1) / THREADS)

typedef struct {
    Root root[TABLE_LAPS][1 + DUAL], twist[TABLE_LAPS];
} Factors;

// Spare threads read the last entry again.
INLINE void read_factors(Factors *factors, global const Root *roots, global const Root *twists,
                         uint round)
{
    EACH (lap, 0, TABLE_LAPS) {
        const uint at = root_index(round, min(thread() + lap * THREADS, ROUND_TWIDDLES - 1u));
        const uint input =
            at < SECOND_TWIDDLES ? at % SECOND : SECOND + (at - SECOND_TWIDDLES) % THIRD;
        EACH (way, 0, 1 + DUAL)
            factors->root[lap][way] = roots[way * ALL_ROOTS + at];
        factors->twist[lap] = twists[FIRST + input];
    }
}

INLINE void stage_twiddles(local StagedRoot staged[1 + DUAL][ROUND_TWIDDLES],
                           const Factors *factors, const int halves)
{
    EACH (lap, 0, TABLE_LAPS)
        EACH (way, 0, 1 + DUAL) {
            const uint id = thread() + lap * THREADS;
            if (id < ROUND_TWIDDLES)
                staged[way][id] =
                    staged_root(compose(factors->root[lap][way], factors->twist[lap]), halves);
        }
}

// Whether a thread has the registers for the factors and its first points at once.
#define LOADS_AHEAD ((BATCH * FIRST + TABLE_LAPS * (2 + DUAL)) * SLOT_BYTES <= 4 * REGISTERS - 96)

// A multiplicand can wait in the slots that the core stage has just emptied, though two cannot.
#define COPIES_AHEAD (CACHE_POLICIES && !HYBRID)

// In a multiplicand, a tile's points lie as the core stage has them: by output, line and place.
#define OUTPUT_STEP(j, line) ((2 * (j) + (line)) * PLACES)

INLINE Z multiplicand_point(global const Body *m, uint own, Slots at, const int j, const int line,
                            const int halves)
{
    if (COPIES_AHEAD)
        return get(at, slot(line, j));
    return load(m, own, OUTPUT_STEP(j, line), halves);
}

// With w the root of this frequency, the product of (a, b) and (c, d) is (a c - u, b d - u), where
// u = (1 + w)(a - b)(c - d) / 4. A multiplicand is c and d as they stand here.
// Returns the parity of the multiplicands that it loaded, or of the one that it stored.
INLINE ulong multiply_points(Z *a, Z *b, Root root, uint mode, Buffers buffers, uint own, Slots at,
                             const int halves)
{
    ulong moved = 0;
    Z w[CORE];
    core_roots_from(w, rotatable(root));
    EACH (j, 0, CORE) {
        if (MODE == RESTORE) {
            a[j] = load(buffers.m, own, OUTPUT_STEP(j, 0), halves);
            b[j] = load(buffers.m, own, OUTPUT_STEP(j, 1), halves);
            moved ^= parity(a[j]) ^ parity(b[j]);
            continue;
        }
        a[j] = tighten(a[j]), b[j] = tighten(b[j]);
        if (MODE == PREPARE) {
            moved ^= parity(halves_of(a[j], halves)) ^ parity(halves_of(b[j], halves));
            store(buffers.out, own, OUTPUT_STEP(j, 0), a[j], halves, false);
            store(buffers.out, own, OUTPUT_STEP(j, 1), b[j], halves, false);
            continue;
        }
        Z by[2] = {a[j], b[j]};
        EACH (line, 0, 2) {
            if (MODE == MULTIPLY) {
                by[line] = multiplicand_point(buffers.m, own, at, j, line, halves);
                moved ^= parity(by[line]);
            }
            if (MODE == MULTIPLY_SUM) {
                const Z first = load(buffers.m, own, OUTPUT_STEP(j, line), halves);
                const Z second = load(buffers.n, own, OUTPUT_STEP(j, line), halves);
                moved ^= parity(first) ^ parity(second);
                by[line] = tighten(add_or_sub(first, buffers.m_sign, second));
            }
        }

        const Z gap = tighten(sub(a[j], b[j]));
        if (MODE == SQUARE) {
            const Z u = mul(square(gap), quarter_of_one_plus(w[j]));
            a[j] = square_sub(a[j], u);
            b[j] = square_sub(b[j], u);
        } else {
            const Z u = mul(product(gap, tighten(sub(by[0], by[1]))), quarter_of_one_plus(w[j]));
            a[j] = mul_sub(a[j], by[0], u);
            b[j] = mul_sub(b[j], by[1], u);
        }
    }
    return moved;
}

INLINE void twist_core_roots(Root *w, local const StagedRoot *twist)
{
    EACH (i, 1, CORE)
        if (IS_READ(i))
            w[i] = compose(w[i], whole_root(twist[TWISTS - CORE + i]));
    complete_twiddles(w);
}

#define TWIDDLES_OF(way) ((Twiddles){staged[way], staged[way] + ROUND_SECOND_TWIDDLES})

// The first stage, from global memory. `inputs` has the first batch. Returns the points' parity.
INLINE ulong enter_tile(Slots points, Z stowed[BATCH][STOWED + 1], Z inputs[BATCH][FIRST],
                        Buffers buffers, uint tile, local const StagedRoot *twist, const int halves,
                        volatile global Status *status)
{
    ulong loaded = 0;
    EACH_BATCH (base) {
        if (base != 0)
            load_batch(inputs, buffers.in, tile, base, halves);
        EACH_FIRST (lap, id, base) {
            const Source source = first_source(tile, id);
            Z *v = inputs[lap];
            await_points(v, buffers.in, source.cell, COLUMN_STEP, false, status);
            ulong these = 0;
            EACH (i, 0, FIRST) {
                these ^= parity(v[i]);
                if (SUMMED && buffers.in_sign) {
                    const Z term = load(buffers.other, source.cell, i * COLUMN_STEP, halves);
                    these ^= parity(term);
                    v[i] = add_or_sub(tighten(v[i]), buffers.in_sign, tighten(term));
                }
                v[i] = conjugate_if(source.flipped, v[i]);
                v[i] = TWIDDLED(v[i], whole_root(twist[BAND_INPUT(i)]), BAND_INPUT(i));
            }
            if (!source.is_copy)
                loaded ^= these;
            dft_first(v);
            leave_first(v, slots_from(points, first_slot(id)), stowed[lap]);
        }
    }
    return loaded;
}

// Undoes the first stage, into global memory. Returns the parity of what it stores.
INLINE ulong leave_tile(global Body *out, Slots points, Z stowed[BATCH][STOWED + 1], uint tile,
                        local StagedRoot twist[WAYS][TWISTS], uint mode, const int halves)
{
    ulong stored = 0;
    EACH_LAST (lap, id) {
        const Source source = first_source(tile, id);
        if (source.is_copy || MODE == PREPARE)
            continue;
        Z v[FIRST];
        reenter_first(v, slots_from(points, first_slot(id)), STOWED_IN(lap));
        inverse_first(v);
        EACH (i, 0, FIRST) {
            if (SCALED)
                v[i] = mul_conjugate(v[i], whole_root(twist[SCALED][i]));
            else
                v[i] = UNTWIDDLED(v[i], whole_root(twist[0][BAND_INPUT(i)]), BAND_INPUT(i));
            v[i] = conjugate_if(source.flipped, v[i]);
            stored ^= parity(halves_of(v[i], halves));
            store(out, source.cell, i * COLUMN_STEP, stamped(v[i]), halves, i < KEPT);
        }
    }
    return stored;
}

INLINE void sweep_tile(Buffers buffers, uint mode, global const Root *roots,
                       global const Root *twists, volatile global Status *status, uint tile,
                       const int halves, local Body *tile_memory,
                       local StagedRoot staged[1 + DUAL][ROUND_TWIDDLES],
                       local StagedRoot twist[WAYS][TWISTS], local uint *checksums)
{
    const Slots points = slots_in(tile_memory, TILE_SLOTS, halves);
    twists += tile * TWISTS;

    // Loads return in order, so the tables are asked for first and the barrier does not wait for
    // the points.
    Factors factors;
    read_factors(&factors, roots, twists, 0);
    Root own_twists[TWIST_LAPS][WAYS];
    EACH (lap, 0, TWIST_LAPS)
        EACH (way, 0, WAYS)
            own_twists[lap][way] =
                twists[way * ALL_TWISTS + min(thread() + lap * THREADS, TWISTS - 1u)];
    Z inputs[BATCH][FIRST];
    if (GOES_THERE && LOADS_AHEAD && !EARLY_START)
        load_batch(inputs, buffers.in, tile, 0, halves);
    EACH (lap, 0, TWIST_LAPS)
        EACH (way, 0, WAYS)
            if (thread() + lap * THREADS < TWISTS)
                twist[way][thread() + lap * THREADS] = staged_root(own_twists[lap][way], halves);
    stage_twiddles(staged, &factors, halves);
    clear_checksums(checksums, CHECKSUMS);
    await_last_sweep();
    if (GOES_THERE && (!LOADS_AHEAD || EARLY_START))
        load_batch(inputs, buffers.in, tile, 0, halves);
    barrier(CLK_LOCAL_MEM_FENCE);

    Z stowed[BATCH][STOWED + 1];
    ulong loaded = 0;
    if (GOES_THERE)
        loaded = enter_tile(points, stowed, inputs, buffers, tile, twist[0], halves, status);
    if (MODE != RESTORE)
        add_checksum(&checksums[LOADED], checksum_of(loaded));

    // The middle stages, the products within the core stage, and those stages undone.
    EACH_ROUND (round) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (round == 0) {
            let_next_sweep_start();
            if (GOES_THERE && halves != MINOR)
                fetch_ahead(buffers.in, tile + AHEAD);
        }

        Root w[CORE];
        if (READS_EARLY)
            read_core_roots(w, roots, own_place(round));
        if (GOES_THERE)
            forward_middle(points, TWIDDLES_OF(0), false);

        SHARE (id, ROUND_PLACES) {
            const uint place = round * ROUND_PLACES + id, own = tile * 2 * LENGTH + place;
            const Slots at = slots_from(points, id);
            if (!READS_EARLY)
                read_core_roots(w, roots, place);
            twist_core_roots(w, twist[0]);
            Z a[CORE], b[CORE];
            EACH (line, 0, 2) {
                if (GOES_THERE)
                    enter_core(line ? b : a, at, line, w);
#if COPIES_AHEAD
                if (MODE == MULTIPLY)
                    EACH (j, 0, CORE)
                        start_copy(at + slot(line, j), buffers.m + own + OUTPUT_STEP(j, line));
                if (MODE == MULTIPLY && line == 1)
                    finish_copies();
#endif
            }

            const ulong moved = multiply_points(a, b, w[1], mode, buffers, own, at, halves);
            if (MODE != SQUARE)
                add_checksum(&checksums[MODE == PREPARE ? STORED : LOADED], checksum_of(moved));
            if (MODE == PREPARE)
                continue;

            if (DUAL) {
                read_core_roots(w, roots + ALL_ROOTS, place);
                twist_core_roots(w, twist[0]);
            }
            leave_core(a, at, 0, w);
            leave_core(b, at, 1, w);
        }

        inverse_middle(points, TWIDDLES_OF(DUAL), false, MODE != PREPARE);
        // A copy was loaded from the cells that another thread is about to store.
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
        if (round + 1 < ROUNDS) {
            read_factors(&factors, roots, twists, round + 1);
            EACH_FIRST (lap, id, 0)
                change_round(slots_from(points, first_slot(id)), stowed[lap]);
            stage_twiddles(staged, &factors, halves);
        }
    }

    const ulong stored = leave_tile(buffers.out, points, stowed, tile, twist, mode, halves);
    add_checksum(&checksums[STORED], checksum_of(stored));
}

// The halves of a hybrid point do not meet in this sweep, so each has groups of its own. A minor
// group mostly waits for memory, and a major one mostly computes. In this order they run side by
// side: one major group for each compute unit, half the minor ones, the other major ones, the rest.
#define TILES (COLUMN_PAIRS * OUTER)
#define GROUPS (TILES * (1 + BY_HALVES))
#define WAVE (UNITS * RESIDENTS)

// If the major groups just fill a wave, a unit that drew one too many would hold up the sweep. They
// spread evenly by going last, which costs little if the minor groups also mostly compute.
#if WITH_M31 && TILES <= WAVE && 8 * TILES > 7 * WAVE
#define FIRST_MAJOR 0
#define FIRST_MINOR TILES
#else
#define FIRST_MAJOR (UNITS < TILES ? UNITS : TILES)
#define FIRST_MINOR (TILES / 2)
#endif

kernel GROUP_SIZE void sweep(global Body *out, global const Body *in, global const Body *other,
                             global const Body *m, global const Body *n, Operands of, uint mode,
                             global const Root *roots, global const Root *twists,
                             global const Order *orders, volatile global Status *status,
                             global uint *ledger, uint entry)
{
    DECLARE_TILE(tile_memory);
    local StagedRoot staged[1 + DUAL][ROUND_TWIDDLES], twist[WAYS][TWISTS];
    local uint checksums[CHECKSUMS];
    const uint rank = own_rank(GROUPS), group = get_group_id(0) - rank * GROUPS;
    const uint member = member_at(rank, orders, of);
    if (is_done(rank, orders, of))
        return;
    const Buffers buffers = {
        out + register_of(of.out, member),
        in + register_of(of.in, member),
        other + register_of(of.other, member),
        m + register_of(of.m, member),
        n + register_of(of.n, member),
        of.in_sign,
        of.m_sign,
    };

#define SWEEP_TILE(tile, halves)                                                                   \
    sweep_tile(buffers, mode, roots, twists, status + member, tile, halves, tile_memory, staged,   \
               twist, checksums)
#if BY_HALVES
    const bool early = group < FIRST_MAJOR + FIRST_MINOR;
    const bool major = group < FIRST_MAJOR || (!early && group < TILES + FIRST_MINOR);
    if (major)
        SWEEP_TILE(early ? group : group - FIRST_MINOR, MAJOR);
    else
        SWEEP_TILE(early ? group - FIRST_MAJOR : group - TILES, MINOR);
#else
    SWEEP_TILE(group, WHOLE);
#endif
    report_checksums(ledger, entry + member * CHECKSUMS, checksums, CHECKSUMS);
}
