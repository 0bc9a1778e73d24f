// The column sweep: finishes the transform of two columns, multiplies point by point, and undoes
// it.
//
// The lines are column k and the conjugate of column -k, so their outputs are a = T(z) and
// b = T(conj z) at the same frequencies, which is all that a product of real signals needs.
// The twiddle between the sweeps depends on k alone and merges with each stage's own: the "twist".
//
// Columns too long for local memory have their OUTER digit done first, and undone last, by passes
// of their own, through a buffer whose pieces are all regular.
//
// The way back multiplies by conjugates. With DUAL those are not the inverses, and it takes them of
// the "duals" that follow each table (see field.h). With SCALED it does so in the first stage,
// whose duals also divide by a part of the gain.

enum { SQUARE, PREPARE, MULTIPLY, MULTIPLY_DIFFERENCE };

#define COLUMN_PAIRS (WIDTH / 2 + 1)
#define TWISTS (FIRST + SECOND + THIRD + CORE)
#define ALL_ROOTS (MIDDLE_TWIDDLES + LENGTH)
#define ALL_TWISTS (COLUMN_PAIRS * OUTER * TWISTS)
#define TABLE_LAPS ((MIDDLE_TWIDDLES > TWISTS ? MIDDLE_TWIDDLES - 1 : TWISTS - 1) / THREADS + 1)
#define COLUMN_STEP (SPAN / 2 * 4 * (OUTER > 1 ? COLUMN_PAIRS : WIDTH / 2))

// Where one line of a tile starts.
typedef struct {
    uint cell;
    bool flipped; // it is stored as the conjugate of what is wanted
    bool is_copy; // it is the other line's conjugate, and is not stored
} Source;

// Most pieces hold a tile's two lines. The columns that are multiples of half the row sweep's span
// pair up among themselves; they make the tiles of class 0, and one more.
INLINE Source find_column(uint pair, uint line, uint row)
{
    const uint classes = WIDTH / 2 / ROW_FIRST, n = pair / classes;
    if (pair % classes != 0)
        return (Source){cell(row, pair, line, WIDTH / 2), false, false};
    const uint multiple = line ? (2 * ROW_FIRST - n) % (2 * ROW_FIRST) : n, side = multiple % 2;
    const uint piece = (side ? 2 * ROW_FIRST - 1 - multiple : multiple) / 2 * classes;
    return (Source){cell(row, piece, side, WIDTH / 2), side != line, line && n % ROW_FIRST == 0};
}

INLINE Source first_source(uint tile, uint id)
{
    const uint line = id / 2 % 2, row = id / 4 * 2 + id % 2;
    if (OUTER == 1)
        return find_column(tile, line, row);
    return (Source){
        cell(tile / COLUMN_PAIRS * LENGTH + row, tile % COLUMN_PAIRS, line, COLUMN_PAIRS)};
}

INLINE uint first_slot(uint id)
{
    return slot(id / 2 % 2, id / 4 * 2 + id % 2);
}

INLINE void load_batch(Z inputs[BATCH][FIRST], global const Z *in, uint tile, uint base)
{
    EACH_FIRST (lap, id, base)
        EACH (i, 0, FIRST)
            inputs[lap][i] = load(in + first_source(tile, id).cell + i * COLUMN_STEP);
}

// Two neighbouring tiles share their cache lines, and memory gives whole lines much faster than
// halves. So each asks for every other line whole, unless the row sweep has kept them.
INLINE void fetch_ahead(global const Z *in, uint tile)
{
    if (AHEAD && OUTER == 1 && tile < WIDTH / 2 && tile >= WIDTH / 2 / ROW_FIRST * ROW_KEPT)
        SHARE (id, LENGTH / 4)
            fetch_to_cache(in + cell(4 * id + tile % 2 * 2, tile & ~1, 0, WIDTH / 2));
}

// With w the root of this frequency, the product of (a, b) and (c, d) is (a c - u, b d - u), where
// u = (1 + w)(a - b)(c - d) / 4. A multiplicand is c and d as they stand here.
INLINE void multiply_points(Z *a, Z *b, Root root, uint mode, global Z *out, global const Z *m,
                            local const Z *room, global const Z *n)
{
    Z w[CORE];
    turns_core(w, turnable(root));
    EACH (j, 0, CORE) {
        const uint first = 2 * j * PLACES, second = first + PLACES;
        a[j] = tighten(a[j]), b[j] = tighten(b[j]);
        if (MODE == PREPARE) {
            out[first] = a[j], out[second] = b[j];
            continue;
        }
        Z c = a[j], d = b[j];
        if (MODE == MULTIPLY)
            c = loaded(room + slot(0, j), m + first), d = loaded(room + slot(1, j), m + second);
        if (MODE == MULTIPLY_DIFFERENCE) {
            c = tighten(sub(load(m + first), load(n + first)));
            d = tighten(sub(load(m + second), load(n + second)));
        }
        const Z gap = tighten(sub(a[j], b[j]));
        const Z u = mul(MODE == SQUARE ? square(gap) : product(gap, tighten(sub(c, d))),
                        quarter_of_one_plus(w[j]));
        a[j] = MODE == SQUARE ? square_sub(a[j], u) : mul_sub(a[j], c, u);
        b[j] = MODE == SQUARE ? square_sub(b[j], u) : mul_sub(b[j], d, u);
    }
}

INLINE void twist_core_roots(Root *w, local const Root *twist)
{
    EACH (i, 1, CORE)
        if (IS_READ(i))
            w[i] = compose(w[i], twist[TWISTS - CORE + i]);
    complete_twiddles(w);
}

kernel void sweep(global Z *out, global const Z *in, global const Z *m, global const Z *n,
                  uint mode, global const Root *roots, global const Root *twists,
                  volatile global Status *status)
{
    local Z points[TILE_POINTS];
    local Root twiddles[1 + DUAL][MIDDLE_TWIDDLES], twist[1 + SCALED][TWISTS];
    const uint tile = get_group_id(0);

    // Loads return in order, so the tables are asked for first and the barrier does not wait for
    // the points. Spare threads read the last entry again.
    Root own[TABLE_LAPS][1 + SCALED], root[TABLE_LAPS][1 + SCALED], factor[TABLE_LAPS][1 + SCALED];
    EACH (lap, 0, TABLE_LAPS)
        EACH (way, 0, 1 + SCALED) {
            const uint id = thread() + lap * THREADS, at = min(id, MIDDLE_TWIDDLES - 1u);
            const uint digit =
                at < THIRD_TWIDDLES ? at % SECOND : SECOND + (at - THIRD_TWIDDLES) % THIRD;
            global const Root *of_tile = twists + way * ALL_TWISTS + tile * TWISTS;
            root[lap][way] = roots[(way && DUAL) * ALL_ROOTS + at];
            factor[lap][way] = of_tile[FIRST + digit];
            own[lap][way] = of_tile[min(id, TWISTS - 1u)];
        }
    Z inputs[BATCH][FIRST];
    load_batch(inputs, in, tile, 0);
    EACH (lap, 0, TABLE_LAPS)
        EACH (way, 0, 1 + SCALED) {
            const uint id = thread() + lap * THREADS;
            if (lap * THREADS < TWISTS && id < TWISTS)
                twist[way][id] = own[lap][way];
            if (way <= DUAL && id < MIDDLE_TWIDDLES)
                twiddles[way][id] = compose(root[lap][way], factor[lap][way]);
        }
    barrier(CLK_LOCAL_MEM_FENCE);
    EACH_BATCH (base) {
        if (base != 0)
            load_batch(inputs, in, tile, base);
        EACH_FIRST (lap, id, base) {
            Z *v = inputs[lap];
            await_points(v, in + first_source(tile, id).cell, COLUMN_STEP, false, status);
            EACH (i, 0, FIRST) {
                v[i] = conjugate_if(first_source(tile, id).flipped, v[i]);
                v[i] = TWIDDLED(v[i], twist[0], i);
            }
            dft_first(v);
            EACH (i, 0, FIRST)
                points[first_slot(id) + i * FIRST_STEP] = storable(v[i]);
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    let_next_sweep_start();
    fetch_ahead(in, tile + AHEAD);

    Root w[CORE];
    if (READS_EARLY)
        read_core_roots(w, roots, OWN_PLACE);
    forward_middle(points, twiddles[0], false);
    SHARE (place, PLACES) {
        Z a[CORE], b[CORE];
        if (!READS_EARLY)
            read_core_roots(w, roots, place);
        twist_core_roots(w, twist[0]);
        const uint own = tile * 2 * LENGTH + place;
        EACH (line, 0, 2) {
            enter_core(line ? b : a, points, line, place, w);
            // A multiplicand can wait where these points were, though two cannot.
            EACH (j, 0, CORE)
                if (MODE == MULTIPLY)
                    start_load(points + slot(line, j) + place, m + own + (2 * j + line) * PLACES);
        }
        if (MODE == MULTIPLY)
            finish_loads();
        multiply_points(a, b, w[1], mode, out + own, m + own, points + place, n + own);
        if (MODE != PREPARE) {
            if (DUAL) {
                read_core_roots(w, roots + ALL_ROOTS, place);
                twist_core_roots(w, twist[DUAL]);
            }
            leave_core(a, points, 0, place, w);
            leave_core(b, points, 1, place, w);
        }
    }
    inverse_middle(points, twiddles[DUAL], false, MODE != PREPARE);
    barrier(CLK_LOCAL_MEM_FENCE);

    SHARE (id, 2 * SPAN) {
        const Source source = first_source(tile, id);
        if (source.is_copy || MODE == PREPARE)
            continue;
        Z v[FIRST];
        EACH (i, 0, FIRST)
            v[i] = points[first_slot(id) + i * FIRST_STEP];
        inverse_first(v);
        EACH (i, 0, FIRST) {
            v[i] = i || SCALED ? mul_conjugate(v[i], twist[SCALED][i]) : tighten(v[i]);
            store(out + source.cell + i * COLUMN_STEP, conjugate_if(source.flipped, marked(v[i])),
                  i < KEPT);
        }
    }
}

#if OUTER > 1
// One thread for each butterfly. `twists` has the outer digit's, a row for each digit.
kernel void outer(global Z *residue, global Z *regular, global const Root *twists, uint inverse)
{
    const uint id = get_global_id(0), pair = id / 4 % COLUMN_PAIRS, line = id / 2 % 2;
    const uint row = id / 4 / COLUMN_PAIRS * 2 + id % 2;
    if (row >= LENGTH)
        return;
    const Source source = find_column(pair, line, row);
    residue += source.cell, regular += cell(row, pair, line, COLUMN_PAIRS), twists += pair;

    Z v[OUTER];
    if (!inverse) {
        EACH (i, 0, OUTER)
            v[i] = residue[i * LENGTH * WIDTH];
        EACH (i, 0, OUTER) {
            v[i] = conjugate_if(source.flipped, v[i]);
            v[i] = TWIDDLED(v[i], twists, i * COLUMN_PAIRS);
        }
        dft_outer(v);
        EACH (i, 0, OUTER)
            regular[i * LENGTH * 2 * COLUMN_PAIRS] = v[i];
    } else if (!source.is_copy) {
        EACH (i, 0, OUTER)
            v[i] = regular[i * LENGTH * 2 * COLUMN_PAIRS];
        inverse_outer(v);
        EACH (i, 0, OUTER)
            v[i] = UNTWIDDLED(v[i], twists, i * COLUMN_PAIRS);
        EACH (i, 0, OUTER)
            residue[i * LENGTH * WIDTH] = conjugate_if(source.flipped, v[i]);
    }
}
#endif
