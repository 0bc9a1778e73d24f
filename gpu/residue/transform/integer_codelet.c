/* Butterflies for kernels/integer.cl, which reduce only where a sum could overflow. */
#include "gpu/residue/transform/codelet.h"
#include "gpu/residue/transform/gaussian.h"

enum { LOOSE = 6 }; /* the size of the largest sum that fits */

/* Tightens the largest of the values until their sum fits, and returns its size. */
static unsigned make_room(struct writer *writer, unsigned *v, unsigned n)
{
    for (;;) {
        unsigned total = 0, largest = 0;
        for (unsigned i = 0; i < n; i++) {
            total += writer->sizes[v[i]];
            largest = writer->sizes[v[i]] > writer->sizes[v[largest]] ? i : largest;
        }
        if (total <= LOOSE)
            return total;
        v[largest] = codelet_emit(writer, "tighten(t%u)", v[largest]);
    }
}

static unsigned times(struct writer *writer, unsigned a, struct gaussian factor)
{
    const struct gaussian_limbs w = gaussian_to_limbs(factor);
    if (factor.im == 0)
        return codelet_emit(writer, "scale(t%u, %d, %d)", a, w.gap_low, w.gap_high);
    return codelet_emit(writer, "mul(t%u, ((Root)(%d, %d, %d, %d)))", a, w.gap_low, w.gap_high,
                        w.im_low, w.im_high);
}

/* The cube root w is real, and w^2 = -1 - w, so one product serves for all the sixth roots. */
static unsigned rotate_by_sixths(struct writer *writer, unsigned a, unsigned sixths)
{
    unsigned rotated = times(writer, a, gaussian_root(M61, 1, 3)), size = 1;
    if (sixths % 3 == 1) {
        unsigned terms[] = {a, rotated};
        size = make_room(writer, terms, 2);
        rotated = codelet_emit(writer, "t%u + t%u", terms[0], terms[1]);
    }
    return codelet_sized(writer,
                         sixths > 3 ? codelet_emit(writer, "negate(t%u)", rotated) : rotated, size);
}

static unsigned rotate(struct writer *writer, unsigned a, unsigned k, unsigned n)
{
    if (8 * k % n != 0 && 6 * k % n == 0)
        return rotate_by_sixths(writer, a, 6 * k / n);
    if (8 * k % n != 0)
        return times(writer, a, gaussian_root(M61, k, n));
    const unsigned eighths = 8 * k / n;
    if (eighths & 1)
        a = codelet_sized(writer, codelet_emit(writer, "times_eighth_root(t%u)", a), 2);
    return codelet_sized(writer, codelet_times_i(writer, a, eighths / 2), writer->sizes[a]);
}

static void two(struct writer *writer, unsigned *v)
{
    const unsigned sum = codelet_emit(writer, "t%u + t%u", v[0], v[1]);
    v[1] = codelet_emit(writer, "t%u - t%u", v[0], v[1]);
    v[0] = sum;
}

static void three(struct writer *writer, unsigned *v)
{
    const unsigned a = v[0], b = v[1], c = v[2];
    const unsigned gap = rotate(writer, codelet_emit(writer, "t%u - t%u", b, c), 1, 3);
    v[0] = codelet_emit(writer, "t%u + t%u + t%u", a, b, c);
    v[1] = codelet_emit(writer, "t%u - t%u + t%u", a, c, gap);
    v[2] = codelet_emit(writer, "t%u - t%u - t%u", a, b, gap);
}

/* In sums of three, which some cards add in one step. */
static void four(struct writer *writer, unsigned *v)
{
    const unsigned b = v[1], d = v[3];
    unsigned even[] = {v[0], v[2]};
    two(writer, even);
    v[0] = codelet_emit(writer, "t%u + t%u + t%u", even[0], b, d);
    v[1] = codelet_emit(writer, "t%u + times_i(t%u) - times_i(t%u)", even[1], b, d);
    v[2] = codelet_emit(writer, "t%u - t%u - t%u", even[0], b, d);
    v[3] = codelet_emit(writer, "t%u - times_i(t%u) + times_i(t%u)", even[1], b, d);
}

/* Rader's method: in the order of a generator's powers, all but the first input and output make a
 * cyclic convolution with the roots, which is done by transforms one shorter. */
static void rader(struct writer *writer, unsigned *v, unsigned n, unsigned generator)
{
    const unsigned m = n - 1;
    unsigned order[MAX_RADIX] = {1}, u[MAX_RADIX] = {0};
    for (unsigned r = 1; r < m; r++)
        order[r] = order[r - 1] * generator % n;
    for (unsigned r = 0; r < m; r++)
        u[r] = v[order[(m - r) % m]];
    codelet_transform(writer, u, m);

    unsigned ends[] = {v[0], u[0]};
    const unsigned size = make_room(writer, ends, 2);
    v[0] = codelet_sized(writer, codelet_emit(writer, "t%u + t%u", ends[0], ends[1]), size);
    for (unsigned j = 0; j < m; j++) {
        struct gaussian factor = {0, 0};
        for (unsigned r = 0; r < m; r++)
            factor = gaussian_add(M61, factor,
                                  gaussian_mul(M61, gaussian_root(M61, order[r], n),
                                               gaussian_root(M61, (uint64_t)r * j, m)));
        u[j] = times(writer, u[j], gaussian_divide(M61, factor, m));
    }
    ends[1] = u[0];
    const unsigned first = make_room(writer, ends, 2);
    u[0] = codelet_sized(writer, codelet_emit(writer, "t%u + t%u", ends[0], ends[1]), first);
    codelet_transform(writer, u, m);
    for (unsigned r = 0; r < m; r++)
        v[order[r]] = u[(m - r) % m];
}

static void butterfly(struct writer *writer, unsigned *v, unsigned n)
{
    if (n > 4) {
        rader(writer, v, n, 3); /* 3 generates both mod 5 and mod 7 */
        return;
    }
    const unsigned size = make_room(writer, v, n);
    if (n == 2)
        two(writer, v);
    else if (n == 3)
        three(writer, v);
    else
        four(writer, v);
    for (unsigned i = 0; i < n; i++)
        codelet_sized(writer, v[i], size);
}

const struct butterflies integer_butterflies = {rotate, butterfly, .has_four = true};
