// The outer passes, for columns that are too long for a tile. One does their first stage, of radix
// OUTER, before the column sweep, and the other undoes it afterwards. Both may work in place.
//
// After that stage, the two lines of a column that is its own partner are no longer each other's
// conjugates. So each pair of rows has a piece to spare for those two columns' second lines.

#define OUTER_STEP (LENGTH / 2 * 4 * ROW_PIECES) // in cells, between a butterfly's points

// One thread for each butterfly. `twists` has this stage's, for each input a row of all the pairs.
// Such long registers are taken one at a time.
kernel void outer(global Body *out, global const Body *in, global const Body *other, Operands of,
                  global const Root *twists, uint inverse, global uint *ledger, uint entry)
{
    out += register_of(of.out, 0);
    in += register_of(of.in, 0);
    other += register_of(of.other, 0);
    local uint checksums[CHECKSUMS];
    const uint id = get_global_id(0), pair = id / 4 % COLUMN_PAIRS, line = id / 2 % 2;
    const uint row = id / 4 / COLUMN_PAIRS * 2 + id % 2;
    const bool works = row < LENGTH;
    const Source source = find_column(pair, line, row);
    const uint middle = outer_cell(pair, line, row);
    twists += pair;

    Z v[OUTER];
    ulong loaded = 0, stored = 0;
    if (works)
        EACH (i, 0, OUTER) {
            v[i] = load(in, inverse ? middle : source.cell, i * OUTER_STEP, WHOLE);
            loaded ^= parity(v[i]);
        }
    if (BATCHED && works && of.in_sign)
        EACH (i, 0, OUTER) {
            const Z term = load(other, source.cell, i * OUTER_STEP, WHOLE);
            loaded ^= parity(term);
            v[i] = add_or_sub(tighten(v[i]), of.in_sign, tighten(term));
        }
    clear_checksums(checksums, CHECKSUMS);
    // A copy is loaded from cells that a neighbouring thread overwrites.
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);

    if (works && !inverse) {
        EACH (i, 0, OUTER) {
            v[i] = conjugate_if(source.flipped, v[i]);
            v[i] = TWIDDLED(v[i], twists[i * COLUMN_PAIRS], i);
        }
        dft_outer(v);
    } else if (works) {
        inverse_outer(v);
        EACH (i, 0, OUTER)
            v[i] = conjugate_if(source.flipped, UNTWIDDLED(v[i], twists[i * COLUMN_PAIRS], i));
    }
    if (works && !(inverse && source.is_copy))
        EACH (i, 0, OUTER) {
            stored ^= parity(v[i]);
            store(out, middle, i * OUTER_STEP, v[i], WHOLE, false);
        }

    if (inverse || !source.is_copy)
        add_checksum(&checksums[LOADED], checksum_of(loaded));
    add_checksum(&checksums[STORED], checksum_of(stored));
    report_checksums(ledger, entry, checksums, CHECKSUMS);
}
