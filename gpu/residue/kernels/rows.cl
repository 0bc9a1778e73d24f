// The row sweep: takes two rows of a product back to words, rounds and carries, and transforms the
// rows again.
//
// Point g + HEIGHT m, made of words 2 (g + HEIGHT m) and the next, lies in row g and column m, so a
// pair of rows has a cluster of four adjacent words in each column. The carries out of a pair's
// clusters go to the next pair. They do not depend on the carries in, so nothing ripples.
//
// The pairs are cut into STRANDS runs, and successive tiles go to different strands, so that a
// tile's carries were sent well before it needs them. A strand starts with a scout, which works out
// the carries of the pair before the strand and stores nothing. Tiles are drawn by ticket, so any
// tile that is waited for has started.

enum { CARRY, CARRY_WATCHED, SUBTRACT, IMPORT, EXPORT };

#define PAIRS (HEIGHT / 2)
#define LINKS (PAIRS / STRANDS)
#define ROW_STEP (2 * SPAN)

typedef struct {
    Weight at[CORE];
} Steps;

// What a watched sweep does to the product: multiply by `factor`, and add `addend` to one word.
typedef struct {
    long addend;
    uint factor, pair, place, word;
} Epilogue;

// Pieces lie in the order of their classes but for two bits, swapped to spread the banks.
INLINE uint piece_class(uint piece)
{
    return (piece & ~3) | (piece & 1) << 1 | (piece & 2) >> 1;
}

// A first-stage butterfly takes the columns c + SPAN i for 0 <= c < SPAN / 2 from side 0 of its
// pieces, or the conjugates of the columns -c - SPAN i from side 1. (Side 1 of c = 0 holds the
// class -SPAN / 2.) Its outputs are then conjugates too, which the second stage unfolds.
INLINE uint first_slot(uint id)
{
    const uint c = piece_class(id / 4);
    return slot(id % 2, id / 2 % 2 == 0 ? c : c ? SPAN - c : SPAN / 2);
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

INLINE uint pair_of(uint tile)
{
    return (tile % STRANDS * LINKS + tile / STRANDS + PAIRS - 1) % PAIRS;
}

INLINE void fetch_ahead(global const Z *in, uint tile)
{
    if (AHEAD && tile < PAIRS + STRANDS)
        SHARE (id, WIDTH / 4)
            fetch_to_cache(in + cell(2 * pair_of(tile), 2 * id, 0, WIDTH / 2));
}

INLINE void fetch_carries(long *carries, volatile global uint *mail, uint tile, uint place,
                          uint tag, volatile global Status *status)
{
    // Past the last row a carry moves on a column, so pair 0 takes those of the next frequency.
    const uint next = frequency(place) + 1;
    const bool wraps = tile == STRANDS;
    // A strand's last pair must not be overwritten before the next strand's scout has read it.
    const bool last = tile >= PAIRS;
    receive_carries(carries, mailbox(mail, tile - STRANDS, wraps ? place_of(next % PLACES) : place),
                    last ? mailbox(mail, (tile + 1) % STRANDS, 0) : 0, tag, status);
    if (wraps && next == PLACES) {
        const long first = carries[0];
        EACH (j, 0, CORE)
            carries[j] = j < CORE - 1 ? carries[j + 1] : first;
    }
}

// One line's words, to or from their natural order in `clusters`.
INLINE void transfer_words(Cluster *x, const int line, bool import, global long *clusters,
                           uint place, local const Weight *row, Weight weight, const Weight *steps)
{
    EACH (j, 0, CORE) {
        global long *words =
            clusters + 4 * PAIRS * ((WIDTH - frequency(place) - PLACES * j) % WIDTH);
        EACH (part, 0, 2) {
            const int e = 2 * line + part;
            if (import)
                x[j][e] = import_word(words[e], row[e], weight, steps[j]);
            else
                words[e] = export_word(x[j][e], row[e], weight, steps[j]);
        }
    }
}

// Registers cannot be indexed, so the step and the word are picked out by comparisons.
INLINE void add_to_word(Cluster *x, const int line, Epilogue then, local const Weight *row,
                        Weight weight, const Weight *steps)
{
    Weight step = steps[0];
    EACH (j, 1, CORE)
        if (then.word / 4 == j)
            step = steps[j];
    const Word addend = import_word(then.addend, row[then.word % 4], weight, step);
    EACH (j, 0, CORE)
        EACH (part, 0, 2)
            if (then.word == 4 * j + 2 * line + part)
                x[j][2 * line + part] += addend;
}

// No reqd_work_group_size: with it, NVIDIA's compiler ignores the register limit.
kernel void sweep(global Z *out, global const Z *in, global const Z *other, uint mode,
                  global const Root *roots, global const Weight *row_weights,
                  global const Weight *place_weights, Steps steps, Epilogue then,
                  volatile global uint *mail, uint first_ticket, uint tag,
                  volatile global Status *status, global long *words)
{
    local Z points[TILE_POINTS];
#if STAGED
    local Root twiddles[MIDDLE_TWIDDLES];
#else
    Twiddles twiddles = roots;
#endif
    local Weight row[5];
    local uint ticket, known_round_off;
    const bool watch = MODE != CARRY;

    if (thread() == 0) {
        const uint round_off = watch ? status->round_off : 0;
        ticket = atomic_inc(&status->ticket) - first_ticket;
        known_round_off = round_off;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    const uint tile = ticket, pair = pair_of(tile);
    const bool scout = tile < STRANDS;
    const uint start = cell(2 * pair, 0, 0, WIDTH / 2);

    EACH_BATCH (base) {
        Z inputs[BATCH][FIRST];
        EACH_FIRST (lap, id, base)
            EACH (i, 0, FIRST)
                inputs[lap][i] = load(in + start + id + i * ROW_STEP);
        if (base == 0) {
#if STAGED
            SHARE (id, MIDDLE_TWIDDLES)
                twiddles[id] = roots[id];
#endif
            SHARE (id, 5)
                row[id] = row_weights[5 * pair + id];
        }
        EACH_FIRST (lap, id, base) {
            Z *v = inputs[lap];
            if (MODE < SUBTRACT)
                await_points(v, in + start + id, ROW_STEP, true, status);
            if (MODE == SUBTRACT)
                EACH (i, 0, FIRST)
                    v[i] = sub(tighten(v[i]), tighten(load(other + start + id + i * ROW_STEP)));
            if (MODE >= SUBTRACT) // only the column sweep stores tight points
                EACH (i, 0, FIRST)
                    v[i] = tighten(v[i]);
            dft_first(v);
            EACH (i, 0, FIRST)
                points[first_slot(id) + i * FIRST_STEP] = storable(v[i]);
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    let_next_sweep_start();
    fetch_ahead(in, tile + AHEAD);

    Root w[CORE];
    Weight weight;
    if (READS_EARLY)
        read_core_roots(w, roots, OWN_PLACE), weight = place_weights[OWN_PLACE];
    forward_middle(points, twiddles, true);
    SHARE (place, PLACES) {
        Z a[CORE], b[CORE];
        if (!READS_EARLY)
            read_core_roots(w, roots, place), weight = place_weights[place];
        complete_twiddles(w);
        enter_core(a, points, 0, place, w);
        enter_core(b, points, 1, place, w);

        Cluster x[CORE];
        EACH (j, 0, CORE)
            to_cluster(x[j], a[j], b[j]);
        ulong sent[CORE];
        const float error = split_words(x, sent, row, weight, steps.at, then.factor, watch);
        send_carries(mailbox(mail, tile, place), sent, tag);
        if (watch && MODE != IMPORT && as_uint(error) > known_round_off)
            atomic_max(&status->round_off, as_uint(error));
        if (scout)
            continue;

        // There were no registers for all the twiddles meanwhile.
        if (!DERIVE)
            read_core_roots(w, roots, opaque(place));
        EACH (i, 1, CORE)
            if (DERIVE && IS_READ(i))
                w[i] = settle_root(w[i]);
        complete_twiddles(w);

        // The second line takes no carry, so it is finished while those are on their way.
        EACH (step, 0, 2) {
            const int line = 1 - step;
            if (line == 0) {
                long received[CORE];
                fetch_carries(received, mail, tile, place, tag, status);
                absorb_carries(x, received, row, weight, steps.at);
            }
            if (watch && pair == then.pair && place == then.place)
                add_to_word(x, line, then, row, weight, steps.at);
            if (MODE == IMPORT || MODE == EXPORT)
                transfer_words(x, line, MODE == IMPORT, words + 4 * pair, place, row, weight,
                               steps.at);
            weigh_words(a, x, line, row, weight, steps.at);
            leave_core(a, points, line, place, w);
        }
    }
    inverse_middle(points, twiddles, true, !scout);
    barrier(CLK_LOCAL_MEM_FENCE);

    if (!scout && MODE != EXPORT)
        SHARE (id, 2 * SPAN) {
            Z v[FIRST];
            EACH (i, 0, FIRST)
                v[i] = points[first_slot(id) + i * FIRST_STEP];
            inverse_first(v);
            EACH (i, 0, FIRST)
                store(out + start + id + i * ROW_STEP, v[i], i < KEPT);
        }
}
