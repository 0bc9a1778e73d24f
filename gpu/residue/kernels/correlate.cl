// Sums of products of multiplicands: sum[k] = a[0] b[k] + ... + a[TERMS - 1] b[k + TERMS - 1].
// It follows columns.cl, whose multiplicands it reads.
//
// By multiply_points(), a product needs three products at each frequency: of the first lines, of
// the second, and of their gaps. Each is a correlation of plain numbers, which a third of the group
// sums. The group reads a few frequencies of every input once, and uses each for up to SUMS
// products.

#define INPUTS (2 * TERMS + SUMS - 1)
#define FREQUENCIES (COLUMN_PAIRS * OUTER * LENGTH)
#define ABREAST 8                                     // frequencies at a time
#define OWN 8                                         // sums for each thread; it divides TERMS
#define READERS (3 * SUMS / ABREAST)                  // inputs that are read at a time
#define OWN_INPUTS ((INPUTS + READERS - 1) / READERS) // that each thread reads
#define PITCH (3 * ABREAST)                           // from one input to the next, in slots
#define PARAMETER(n) , global Body *buffer##n
#define NOTE(n) buffers[n] = buffer##n;

enum { FIRST_LINES, SECOND_LINES, GAPS };

// The ledger's entry has one checksum for all that is loaded, and then one for each sum as stored.
// In the first, each buffer's is rotated by its number, lest one that is listed twice cancel.
#define ALL_CHECKSUMS (STORED + SUMS)

INLINE Z zero_point(void)
{
    const union {
        uchar bytes[sizeof(Z)];
        Z point;
    } zero = {{0}};
    return zero.point;
}

INLINE void sum_products(Z *sums, Slots a, Slots b, uint terms)
{
    Z window[OWN];
    EACH (k, 0, OWN)
        sums[k] = zero_point();
    EACH (k, 0, OWN - 1)
        window[k] = get(b, k * PITCH);
#pragma unroll 1
    for (uint done = 0; done < terms; done += OWN) {
        Z few[OWN]; // summed apart, as small sums lose less to round-off
        EACH (k, 0, OWN)
            few[k] = zero_point();
        EACH (i, 0, OWN) {
            const Z coefficient = get(a, (done + i) * PITCH);
            window[(i + OWN - 1) % OWN] = get(b, (done + i + OWN - 1) * PITCH);
            EACH (k, 0, OWN)
                few[k] = mul_sub(coefficient, window[(i + k) % OWN], negate(few[k]));
        }
        EACH (k, 0, OWN)
            sums[k] = tighten(add(sums[k], few[k]));
    }
}

// All loads are started before the first is stored, to hide their latency. Returns their checksum.
INLINE uint gather(Slots to, global Body *local const *buffers, uint own, uint reader)
{
    Z c[OWN_INPUTS], d[OWN_INPUTS];
    EACH (i, 0, OWN_INPUTS) {
        const uint from = reader + i * READERS;
        global const Body *input = from < INPUTS ? buffers[from] : 0;
        c[i] = d[i] = zero_point();
        if (input) {
            c[i] = load(input, own, 0, WHOLE);
            d[i] = load(input, own, PLACES, WHOLE);
        }
    }
    uint loaded = 0;
    EACH (i, 0, OWN_INPUTS) {
        const uint from = reader + i * READERS;
        loaded ^= rotate(checksum_of(parity(c[i]) ^ parity(d[i])), from);
        if (from < INPUTS) {
            const Slots parts = slots_from(to, from * PITCH);
            put(parts, FIRST_LINES * ABREAST, c[i]);
            put(parts, SECOND_LINES * ABREAST, d[i]);
            put(parts, GAPS * ABREAST, tighten(sub(c[i], d[i])));
        }
    }
    return loaded;
}

// (1 + w) / 4, as the sweep has it at this frequency.
INLINE Root gap_weight(uint frequency, global const Root *roots, global const Root *twists)
{
    Z w[CORE];
    core_roots_from(w, rotatable(compose(roots[MIDDLE_TWIDDLES + PLACES + frequency % PLACES],
                                         twists[(frequency / LENGTH + 1) * TWISTS - CORE + 1])));
    EACH (j, 1, CORE)
        if (frequency % LENGTH / PLACES == j)
            w[0] = w[j];
    return quarter_of_one_plus(w[0]);
}

// Earlier terms come in last, as each addition to a larger sum would lose more to round-off.
// Returns the checksum of those.
INLINE uint write_sums(global Body *local const *all, uint first, uint at, Z *sums, Slots gaps,
                       bool adds, local uint *checksums)
{
    global Body *local const *buffers = all + INPUTS + first;
    uint loaded = 0;
    Z earlier[OWN];
    EACH (k, 0, OWN) {
        earlier[k] = zero_point();
        if (adds && buffers[k])
            earlier[k] = load(buffers[k], at, 0, WHOLE);
    }
    EACH (k, 0, OWN) {
        const Z these = rescale(tighten(sub(sums[k], get(gaps, k * ABREAST))));
        const Z sum = tighten(add(these, earlier[k]));
        if (buffers[k]) {
            loaded ^= rotate(checksum_of(parity(earlier[k])), INPUTS + first + k);
            add_checksum(&checksums[STORED + first + k], checksum_of(parity(sum)));
            store(buffers[k], at, 0, sum, WHOLE, false);
        }
    }
    return loaded;
}

// The buffers are the a, the b and the sums; a null one is zero, or is not wanted.
// Only the first `terms` of the a count. With `adds`, the sums hold earlier terms.
kernel void correlate(global const Root *roots, global const Root *twists, global uint *ledger,
                      uint entry, uint terms, uint adds BUFFERS(PARAMETER))
{
    global Body *local buffers[INPUTS + SUMS];
    local Body memory[BODIES_FOR(INPUTS * PITCH)];
    local uint checksums[ALL_CHECKSUMS];
    const Slots points = slots_in(memory, INPUTS * PITCH, WHOLE);
    const uint id = get_local_id(0), offset = id % ABREAST, reader = id / ABREAST;
    const uint part = id / SUMS, first = id % SUMS / ABREAST * OWN;
    if (id == 0) {
        BUFFERS(NOTE)
    }
    clear_checksums(checksums, ALL_CHECKSUMS);
    uint loaded = 0;

    for (uint base = get_group_id(0) * ABREAST; base < FREQUENCIES;
         base += get_num_groups(0) * ABREAST) {
        const bool counts = base + offset < FREQUENCIES;
        const uint frequency = min(base + offset, FREQUENCIES - 1u);
        const uint own = 2 * frequency - frequency % PLACES;
        barrier(CLK_LOCAL_MEM_FENCE);
        const uint of_inputs = gather(slots_from(points, offset), buffers, own, reader);
        if (GUARDED && counts)
            loaded = opaque(loaded ^ of_inputs);
        barrier(CLK_LOCAL_MEM_FENCE);
        Z sums[OWN];
        const Slots factors = slots_from(points, part * ABREAST + offset);
        sum_products(sums, factors, slots_from(factors, (TERMS + first) * PITCH), terms);
        barrier(CLK_LOCAL_MEM_FENCE);

        // Only the gaps need weighting, but PoCL 3 miscompiles a branch on the part between
        // barriers.
        const Slots weighted = slots_from(points, first * ABREAST + offset);
        const Root weight = gap_weight(frequency, roots, twists);
        EACH (k, 0, OWN)
            put(weighted, (part * SUMS + k) * ABREAST, mul(sums[k], weight));
        barrier(CLK_LOCAL_MEM_FENCE);
        if (part != GAPS && counts)
            loaded ^= write_sums(buffers, first, own + part * PLACES, sums,
                                 slots_from(weighted, GAPS * SUMS * ABREAST), adds, checksums);
    }

    barrier(CLK_LOCAL_MEM_FENCE);
    add_checksum(&checksums[LOADED], loaded);
    report_checksums(ledger, entry, checksums, ALL_CHECKSUMS);
}
