// Sums of products of multiplicands: sum[k] = a[0] b[k] + ... + a[TERMS - 1] b[k + TERMS - 1].
// It follows columns.cl, whose multiplicands it reads.
//
// By multiply_points, a product needs three products at each frequency: of the first lines, of the
// second, and of their gaps. Each is a correlation of plain numbers, which a third of the group
// sums. The group reads a few frequencies of every input once, and uses each for up to SUMS
// products.

#define INPUTS (2 * TERMS + SUMS - 1)
#define FREQUENCIES (COLUMN_PAIRS * OUTER * LENGTH)
#define LANES 8                    // frequencies at a time
#define OWN 8                      // sums for each thread; it divides TERMS
#define READERS (3 * SUMS / LANES) // inputs that are read at a time
#define PITCH (3 * LANES)          // from one input to the next, in local memory
#define IN_FLIGHT 10
#define PARAMETER(n) , global Z *buffer##n
#define NOTE(n) buffers[n] = buffer##n;

enum { FIRST_LINES, SECOND_LINES, GAPS };

INLINE Z zero_point(void)
{
    const union {
        uchar bytes[sizeof(Z)];
        Z point;
    } zero = {{0}};
    return zero.point;
}

INLINE void sum_products(Z *sums, local const Z *a, local const Z *b, uint terms)
{
    Z window[OWN];
    EACH (k, 0, OWN)
        sums[k] = zero_point();
    EACH (k, 0, OWN - 1)
        window[k] = b[k * PITCH];
#pragma unroll 1
    for (uint done = 0; done < terms; done += OWN) {
        Z few[OWN]; // summed apart, as small sums lose less to round-off
        EACH (i, 0, OWN) {
            const Z coefficient = a[(done + i) * PITCH];
            window[(i + OWN - 1) % OWN] = b[(done + i + OWN - 1) * PITCH];
            EACH (k, 0, OWN)
                few[k] =
                    mul_sub(coefficient, window[(i + k) % OWN], negate(i ? few[k] : zero_point()));
        }
        EACH (k, 0, OWN)
            sums[k] = tighten(add(sums[k], few[k]));
    }
}

// Many loads are started before the first is stored, to hide their latency.
INLINE void gather(local Z *to, global Z *local const *buffers, uint own, uint reader)
{
    for (uint from = reader; from < INPUTS; from += IN_FLIGHT * READERS) {
        Z c[IN_FLIGHT], d[IN_FLIGHT];
        EACH (i, 0, IN_FLIGHT) {
            global const Z *input = from + i * READERS < INPUTS ? buffers[from + i * READERS] : 0;
            c[i] = input ? input[own] : zero_point();
            d[i] = input ? input[own + PLACES] : zero_point();
        }
        EACH (i, 0, IN_FLIGHT)
            if (from + i * READERS < INPUTS) {
                local Z *parts = to + (from + i * READERS) * PITCH;
                parts[FIRST_LINES * LANES] = c[i];
                parts[SECOND_LINES * LANES] = d[i];
                parts[GAPS * LANES] = tighten(sub(c[i], d[i]));
            }
    }
}

// (1 + w) / 4, as the sweep has it at this frequency.
INLINE Root gap_weight(uint frequency, global const Root *roots, global const Root *twists)
{
    Z w[CORE];
    turns_core(w, turnable(compose(roots[MIDDLE_TWIDDLES + PLACES + frequency % PLACES],
                                   twists[(frequency / LENGTH + 1) * TWISTS - CORE + 1])));
    EACH (j, 1, CORE)
        w[0] = frequency % LENGTH / PLACES == j ? w[j] : w[0];
    return quarter_of_one_plus(w[0]);
}

// Earlier terms come in last, as each addition to a larger sum would lose more to round-off.
INLINE void write_sums(global Z *local const *buffers, uint at, Z *sums, local const Z *gaps,
                       bool adds)
{
    EACH (k, 0, OWN) {
        sums[k] = rescale(tighten(sub(sums[k], gaps[k * LANES])));
        if (adds && buffers[k])
            sums[k] = tighten(add(sums[k], buffers[k][at]));
    }
    EACH (k, 0, OWN)
        if (buffers[k])
            buffers[k][at] = sums[k];
}

// The buffers are the a, the b and the sums; a null one is zero, or is not wanted.
// Only the first `terms` of the a count. With `adds`, the sums hold earlier terms.
kernel void correlate(global const Root *roots, global const Root *twists, uint terms,
                      uint adds BUFFERS(PARAMETER))
{
    global Z *local buffers[INPUTS + SUMS];
    local Z points[INPUTS * PITCH];
    const uint id = get_local_id(0), lane = id % LANES;
    const uint part = id / SUMS, first = id % SUMS / LANES * OWN;
    if (id == 0) {
        BUFFERS(NOTE)
    }

    for (uint base = get_group_id(0) * LANES; base < FREQUENCIES;
         base += get_num_groups(0) * LANES) {
        const uint frequency = min(base + lane, FREQUENCIES - 1u);
        const uint own = 2 * frequency - frequency % PLACES;
        barrier(CLK_LOCAL_MEM_FENCE);
        gather(points + lane, buffers, own, id / LANES);
        barrier(CLK_LOCAL_MEM_FENCE);
        Z sums[OWN];
        local const Z *factors = points + part * LANES + lane;
        sum_products(sums, factors, factors + (TERMS + first) * PITCH, terms);
        barrier(CLK_LOCAL_MEM_FENCE);

        // Only the gaps need weighting, but PoCL 3 miscompiles a branch on the part between
        // barriers.
        local Z *weighted = points + first * LANES + lane;
        const Root weight = gap_weight(frequency, roots, twists);
        EACH (k, 0, OWN)
            weighted[(part * SUMS + k) * LANES] = mul(sums[k], weight);
        barrier(CLK_LOCAL_MEM_FENCE);
        if (part != GAPS && base + lane < FREQUENCIES)
            write_sums(buffers + INPUTS + first, own + part * PLACES, sums,
                       weighted + GAPS * SUMS * LANES, adds);
    }
}
