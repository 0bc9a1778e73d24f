// The row sweep: takes two rows of a product back to words, rounds and carries, and transforms the
// rows again.
//
// Point g + HEIGHT m, made of words 2 (g + HEIGHT m) and the next, lies in row g and column m, so a
// pair of rows has a cluster of four adjacent words in each column. The carries out of a pair's
// clusters go to the next pair. They do not depend on the carries in, so nothing ripples.
//
// The pairs are cut into STRANDS runs, and successive tiles go to different strands, so that a
// tile's carries were sent well before it needs them. A strand starts with a scout, which works out
// the carries of the pair before the strand and stores nothing. Groups take their tiles in order,
// so any tile that is waited for has started.
//
// The rows may fall into an odd number of BANDS, each shifted round by
// BAND_SHIFT more columns than the one before. That multiplies its transform by just the twist that
// the column sweep would have to give it (Good and Thomas).

enum { CARRY, CARRY_WATCHED, ADD, IMPORT, EXPORT };

#define PAIRS (HEIGHT / 2)
#define TILES (PAIRS + STRANDS)
#define LINKS (PAIRS / STRANDS) // the pairs in a strand
#define BAND_PAIRS (PAIRS / BANDS)
#define ROW_STEP (2 * SPAN) // in cells, between a first-stage butterfly's points

// A word's weight is the product of three: its row's, its place's, and its step's, which depends on
// which output of the core butterfly it is.
typedef struct {
    Weight at[CORE];
} Steps;

// What a watched sweep does to the product: multiply by `factor`, and add `addend` to one word.
typedef struct {
    long addend;
    uint factor, pair, place, word;
} Epilogue;

INLINE bool is_scout(uint tile)
{
    return tile < STRANDS;
}

// The last pair of a strand is also the next strand's scout's, which sends its carries for it.
INLINE bool ends_strand(uint tile)
{
    return tile >= PAIRS;
}

INLINE uint pair_of(uint tile)
{
    return (tile % STRANDS * LINKS + tile / STRANDS + PAIRS - 1) % PAIRS;
}

// No document promises that groups start in the order of their numbers, so they draw their tiles by
// ticket. A card that has passed the stress test of stamps has shown that they do, and there no
// load has to wait for the ticket. That pays for small tiles, and for those that come mostly from
// memory.
#define IN_ORDER (STAMPS && (BATCHED || 2 * KEPT < FIRST))

// A member's tickets count the tiles of two launches and then start again, so a ticket also tells
// the tag of the mail.
#define LAST_TICKET (2u * TILES - 1)

typedef struct {
    uint ticket, known_round_off;
} Draw;

INLINE Draw draw(volatile global Status *status, const bool watch)
{
    Draw drawn = {0, watch ? collect_word(&status->round_off) : 0};
#if PTX
    __asm__ volatile("atom.global.inc.u32 %0, [%1], %2;"
                     : "=r"(drawn.ticket)
                     : "l"(&status->ticket), "r"(LAST_TICKET));
#else
    drawn.ticket = atomic_inc(&status->ticket);
    if (drawn.ticket == LAST_TICKET)
        atomic_sub(&status->ticket, LAST_TICKET + 1);
#endif
    return drawn;
}

// The counter is in memory, where a bit can flip, and a wild tile would write outside the buffers.
INLINE void tell_group(local Draw *shared, Draw drawn, volatile global Status *status)
{
    if (drawn.ticket > LAST_TICKET)
        declare_stall(status);
    *shared = (Draw){min(drawn.ticket, LAST_TICKET), drawn.known_round_off};
}

// A column's class is its number mod SPAN. Pieces lie in the order of their classes but for two
// bits, swapped to spread the banks.
INLINE uint piece_class(uint piece)
{
    return (piece & ~3) | (piece & 1) << 1 | (piece & 2) >> 1;
}

// A first-stage butterfly takes the columns c + SPAN i for 0 <= c < SPAN / 2 from side 0 of its
// pieces, or the conjugates of the columns -c - SPAN i from side 1. (Side 1 of c = 0 holds the
// class -SPAN / 2.) Its outputs are then conjugates too, which the second stage unfolds.
INLINE uint first_slot(uint id)
{
    const uint line = id % 2, side = id / 2 % 2;
    const uint c = piece_class(id / 4), mirrored = c ? SPAN - c : SPAN / 2;
    return slot(line, side ? mirrored : c);
}

// Output j of the core stage at `place` is column -(frequency(place) + PLACES j).
INLINE uint frequency(uint place)
{
    return place / (SECOND * THIRD) + FIRST * (place / THIRD % SECOND + SECOND * (place % THIRD));
}

INLINE uint place_of(uint frequency)
{
    return (frequency % FIRST * SECOND + frequency / FIRST % SECOND) * THIRD +
           frequency / (FIRST * SECOND);
}

INLINE void fetch_ahead(global const Body *in, uint tile)
{
    if (AHEAD && tile < TILES)
        SHARE (id, 2 * WIDTH / LINE_BODIES)
            fetch_to_cache(in + (cell(2 * pair_of(tile), 0, 0) + id * LINE_BODIES));
}

INLINE void rotate_carries(Carry *carries, const int by)
{
    Carry before[CORE];
    EACH (j, 0, CORE)
        before[j] = carries[j];
    EACH (j, 0, CORE)
        carries[j] = before[(j + by) % CORE];
}

// Returns the checksum of the mail.
INLINE uint fetch_carries(Carry *carries, volatile global uint *mail, uint tile, uint place,
                          uint tag, volatile global Status *status)
{
    // From one band to the next, a carry moves on by BAND_SHIFT columns. For a single band that is
    // 1, as the carry goes from the last row to the first.
    const bool starts_band = BANDS == 1 ? tile == STRANDS : pair_of(tile) % BAND_PAIRS == 0;
    const uint shifted = frequency(place) + BAND_SHIFT % PLACES;
    const uint from = starts_band ? place_of(shifted % PLACES) : place;
    // A strand's last pair must not be overwritten before the next strand's scout has read it.
    volatile global uint *scouts = ends_strand(tile) ? mailbox(mail, (tile + 1) % STRANDS, 0) : 0;
    const uint checksum =
        receive_carries(carries, mailbox(mail, tile - STRANDS, from), scouts, tag, status);
    if (starts_band)
        rotate_carries(carries, BAND_SHIFT / PLACES);
    if (starts_band && shifted >= PLACES)
        rotate_carries(carries, 1);
    return checksum;
}

// One line's words, to or from their natural order in `all`.
INLINE void transfer_words(Cluster *x, const int line, bool import, global long *all, uint pair,
                           uint place, local const Weight *row, Weight weight, STEP_WEIGHTS steps)
{
    const uint shifted = frequency(place) + pair / BAND_PAIRS * BAND_SHIFT;
    EACH (j, 0, CORE) {
        const uint column = (WIDTH - (shifted + PLACES * j) % WIDTH) % WIDTH;
        global long *words = all + 4 * (pair + PAIRS * column);
        EACH (part, 0, 2) {
            const int e = 2 * line + part;
            if (import)
                x[j][e] = import_word(words[e], row[e], weight, steps[j]);
            else
                words[e] = export_word(x[j][e], row[e], weight, steps[j]);
        }
    }
}

// Registers cannot be indexed, so every word gets an addend, and all but one are 0.
INLINE void add_to_word(Cluster *x, const int line, Epilogue then, local const Weight *row,
                        Weight weight, STEP_WEIGHTS steps)
{
    EACH (j, 0, CORE)
        EACH (e, 2 * line, 2 * line + 2) {
            const long addend = then.word == 4 * j + e ? then.addend : 0;
            x[j][e] += import_word(addend, row[e], weight, steps[j]);
        }
}

// A scout's pair is loaded twice. Its two checksums are rotated, to cancel only each other.
INLINE uint tile_checksum(uint tile, ulong loaded)
{
    const uint own = checksum_of(loaded), shared = rotate(own, 1u);
    if (is_scout(tile))
        return shared;
    return ends_strand(tile) ? own ^ shared : own;
}

// Readies the inputs of a first-stage butterfly, which begin at cell `at`. Returns their parity.
INLINE ulong take_inputs(Z *v, global const Body *in, int sign, global const Body *other, uint at,
                         uint mode, volatile global Status *status)
{
    ulong loaded = 0;
    if (MODE < ADD)
        await_points(v, in, at, ROW_STEP, true, status);
    EACH (i, 0, FIRST)
        loaded ^= parity(v[i]);
    if (MODE == ADD)
        EACH (i, 0, FIRST) {
            const Z term = load(other, at, i * ROW_STEP, WHOLE);
            loaded ^= parity(term);
            v[i] = add_or_sub(tighten(v[i]), sign, tighten(term));
        }
    if (MODE >= ADD) // only the column sweep stores tight points
        EACH (i, 0, FIRST)
            v[i] = tighten(v[i]);
    return loaded;
}

// There are no registers to hold all the core's twiddles while words are carried.
INLINE void recall_twiddles(Root *w, global const Root *roots, uint place)
{
    if (!DERIVE)
        read_core_roots(w, roots, opaque(place));
    EACH (i, 1, CORE)
        if (DERIVE && IS_READ(i))
            w[i] = settle_root(w[i]);
    complete_twiddles(w);
}

// Undoes the first stage, into global memory. Returns the parity of what it stores.
INLINE ulong store_tile(global Body *out, uint start, Slots points, Z stowed[BATCH][STOWED + 1])
{
    ulong stored = 0;
    EACH_LAST (lap, id) {
        Z v[FIRST];
        reenter_first(v, slots_from(points, first_slot(id)), STOWED_IN(lap));
        inverse_first(v);
        EACH (i, 0, FIRST) {
            stored ^= parity(v[i]);
            store(out, start + id, i * ROW_STEP, v[i], WHOLE, i < KEPT);
        }
    }
    return stored;
}

#if STAGED
#define DECLARE_TWIDDLES local Root staged[ROUND_TWIDDLES]
#define TWIDDLES_OF(round) ((Twiddles){staged, staged + ROUND_SECOND_TWIDDLES})
#define STAGE_TWIDDLES(round)                                                                      \
    SHARE (id, ROUND_TWIDDLES)                                                                     \
    staged[id] = roots[root_index(round, id)]
#else
#define DECLARE_TWIDDLES
#define TWIDDLES_OF(round)                                                                         \
    ((Twiddles){roots + (round)*ROUND_SECOND_TWIDDLES,                                             \
                roots + SECOND_TWIDDLES + (round)*ROUND_PLACES})
#define STAGE_TWIDDLES(round)
#endif

#if CONVOY
#define STEPS seat_steps
#else
#define STEPS steps.at
#endif

kernel GROUP_SIZE void sweep(global Body *out, global const Body *in, global const Body *other,
                             Operands of, uint mode, global const Root *roots,
                             global const Weight *row_weights, global const Weight *place_weights,
                             Steps steps, Epilogue then, global const Order *orders,
                             volatile global uint *mail, volatile global Status *status,
                             global long *words, global uint *ledger, uint entry)
{
    DECLARE_TILE(tile_memory);
    const Slots points = slots_in(tile_memory, TILE_SLOTS, WHOLE);
    DECLARE_TWIDDLES;
    local Weight row[5]; // of a cluster's four words, and of the next, where its carry goes
    local Draw drawn;
    local uint checksums[CHECKSUMS];
    const bool watch = MODE != CARRY;

    const uint rank = own_rank(TILES), member = member_at(rank, orders, of);
    if (is_done(rank, orders, of))
        return;
    out += register_of(of.out, member);
    in += register_of(of.in, member);
    other += register_of(of.other, member);
    words += (size_t)member * (4 * PAIRS * WIDTH);
    mail = mailbox(mail, member * TILES, 0);
    status += member;
#if CONVOY
    if (watch && orders[rank].triples[of.squaring / 32] >> of.squaring % 32 & 1)
        then.factor = 3;
    // A seat's steps follow its places.
    local Weight seat_steps[CORE];
    row_weights += member * (5 * PAIRS);
    place_weights += member * (PLACES + CORE);
#endif

    Draw own_draw;
    if (thread() == 0)
        own_draw = draw(status, watch);
    if (!IN_ORDER && thread() == 0)
        tell_group(&drawn, own_draw, status);
    clear_checksums(checksums, CHECKSUMS);
    if (!IN_ORDER || GUARDED)
        barrier(CLK_LOCAL_MEM_FENCE);
    const uint tile = IN_ORDER ? get_group_id(0) - rank * TILES : drawn.ticket % TILES;
    const uint pair = pair_of(tile), start = cell(2 * pair, 0, 0);
    const bool scout = is_scout(tile);

    // The first stage, from global memory.
    await_last_sweep();
    Z stowed[BATCH][STOWED + 1];
    ulong loaded = 0;
    EACH_BATCH (base) {
        Z inputs[BATCH][FIRST];
        EACH_FIRST (lap, id, base)
            EACH (i, 0, FIRST)
                inputs[lap][i] = load(in, start + id, i * ROW_STEP, WHOLE);
        if (base == 0) {
            STAGE_TWIDDLES(0);
            SHARE (id, 5)
                row[id] = row_weights[5 * pair + id];
#if CONVOY
            SHARE (id, CORE)
                seat_steps[id] = place_weights[PLACES + id];
#endif
        }
        EACH_FIRST (lap, id, base) {
            Z *v = inputs[lap];
            loaded ^= take_inputs(v, in, of.in_sign, other, start + id, mode, status);
            dft_first(v);
            leave_first(v, slots_from(points, first_slot(id)), stowed[lap]);
        }
    }
    add_checksum(&checksums[LOADED], tile_checksum(tile, loaded));
    if (IN_ORDER && thread() == 0)
        tell_group(&drawn, own_draw, status);

    // The middle stages, the carries within the core stage, and those stages undone.
    EACH_ROUND (round) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (round == 0) {
            let_next_sweep_start();
            fetch_ahead(in, tile + AHEAD);
        }

        Root w[CORE];
        Weight weight;
        if (READS_EARLY) {
            read_core_roots(w, roots, own_place(round));
            weight = place_weights[own_place(round)];
        }
        forward_middle(points, TWIDDLES_OF(round), true);

        SHARE (id, ROUND_PLACES) {
            const uint place = round * ROUND_PLACES + id;
            const Slots at = slots_from(points, id);
            if (!READS_EARLY) {
                read_core_roots(w, roots, place);
                weight = place_weights[place];
            }
            complete_twiddles(w);
            Z a[CORE], b[CORE];
            enter_core(a, at, 0, w);
            enter_core(b, at, 1, w);

            Cluster x[CORE];
            Carry sent[CORE];
            const float error = split_words(x, sent, a, b, row, weight, STEPS, then.factor, watch);
            const uint tag = drawn.ticket < TILES;
            const uint posted = send_carries(mailbox(mail, tile, place), sent, tag);
            if (!ends_strand(tile))
                add_checksum(&checksums[LOADED], posted); // the receiver's will cancel it
            if (watch && MODE != IMPORT && as_uint(error) > drawn.known_round_off)
                atomic_max(&status->round_off, as_uint(error));
            if (scout)
                continue;

            recall_twiddles(w, roots, place);

            // The second line takes no carry, so it is finished while those are on their way.
            EACH (step, 0, 2) {
                const int line = 1 - step;
                if (line == 0) {
                    Carry received[CORE];
                    add_checksum(&checksums[LOADED],
                                 fetch_carries(received, mail, tile, place, tag, status));
                    absorb_carries(x, received, row, weight, STEPS);
                }
                if (watch && pair == then.pair && place == then.place)
                    add_to_word(x, line, then, row, weight, STEPS);
                if (MODE == IMPORT || MODE == EXPORT)
                    transfer_words(x, line, MODE == IMPORT, words, pair, place, row, weight, STEPS);
                weigh_words(a, x, line, row, weight, STEPS);
                leave_core(a, at, line, w);
            }
        }

        inverse_middle(points, TWIDDLES_OF(round), true, !scout);
        barrier(CLK_LOCAL_MEM_FENCE);
        if (round + 1 < ROUNDS) {
            EACH_FIRST (lap, id, 0)
                change_round(slots_from(points, first_slot(id)), stowed[lap]);
            STAGE_TWIDDLES(round + 1);
        }
    }

    ulong stored = 0;
    if (!scout && MODE != EXPORT)
        stored = store_tile(out, start, points, stowed);
    add_checksum(&checksums[STORED], checksum_of(stored));
    report_checksums(ledger, entry + member * CHECKSUMS, checksums, CHECKSUMS);
}
