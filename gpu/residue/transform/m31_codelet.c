/* Butterflies for kernels/m31.cl. A sum of two tight points is loose, and is tightened only if it
 * is to be summed again. */
#include "gpu/residue/transform/codelet.h"
#include "gpu/residue/transform/gaussian.h"

/* Sizes of loose values. A LOWERED one is the value before it less m, and is best tightened from
 * that. */
enum { LOOSE = 2, LOWERED = 3 };

static unsigned tight(struct writer *writer, unsigned a)
{
    if (writer->sizes[a] == LOWERED)
        return codelet_emit(writer, "m31_reduce_sum(t%u)", a - 1);
    if (writer->sizes[a] == LOOSE)
        return codelet_emit(writer, "tighten(t%u)", a);
    return a;
}

static unsigned sum(struct writer *writer, unsigned a, unsigned b)
{
    a = tight(writer, a);
    b = tight(writer, b);
    const unsigned whole = codelet_emit(writer, "t%u + t%u", a, b);
    return codelet_sized(writer, codelet_emit(writer, "t%u - M31", whole), LOWERED);
}

static unsigned gap(struct writer *writer, unsigned a, unsigned b)
{
    a = tight(writer, a);
    b = tight(writer, b);
    return codelet_sized(writer, codelet_emit(writer, "t%u - t%u", a, b), LOOSE);
}

/* c a + d b, for real c and d. */
static unsigned combination(struct writer *writer, unsigned a, struct gaussian c, unsigned b,
                            struct gaussian d)
{
    return codelet_emit(writer, "m31_combination(t%u, %d, t%u, %d)", a, gaussian_to_doubled(c).re,
                        b, gaussian_to_doubled(d).re);
}

static unsigned times(struct writer *writer, unsigned a, struct gaussian factor)
{
    const struct gaussian_doubled w = gaussian_to_doubled(factor);
    if (factor.im == 0)
        return codelet_emit(writer, "m31_scale(t%u, %d)", a, w.re);
    return codelet_emit(writer, "mul(t%u, (Root)(%d, %d))", a, w.re, w.im);
}

static unsigned rotate(struct writer *writer, unsigned a, unsigned k, unsigned n)
{
    if (k % n == 0)
        return a;
    if (8 * k % n != 0)
        return times(writer, a, gaussian_root(M31, k, n));
    const unsigned eighths = 8 * k / n;
    a = tight(writer, a);
    if (eighths & 1)
        a = codelet_emit(writer, "m31_times_eighth_root(t%u)", a);
    return codelet_times_i(writer, a, eighths / 2);
}

static void two(struct writer *writer, unsigned *v)
{
    const unsigned a = v[0], b = v[1];
    v[0] = sum(writer, a, b);
    v[1] = gap(writer, a, b);
}

/* The cube root w is real, and w^2 = -1 - w, so one product serves. */
static void three(struct writer *writer, unsigned *v)
{
    const unsigned a = v[0], b = v[1], c = v[2];
    const unsigned turned = rotate(writer, gap(writer, b, c), 1, 3);
    v[0] = sum(writer, sum(writer, a, b), c);
    v[1] = sum(writer, gap(writer, a, c), turned);
    v[2] = gap(writer, gap(writer, a, b), turned);
}

/* The sum over i from 1 to 3 of terms[i] (w^(i j) + sign w^(-i j)) / 2, for the seventh root w. */
static unsigned half_of_seven(struct writer *writer, const unsigned *terms, unsigned j,
                              struct gaussian sign)
{
    struct gaussian factors[4];
    for (uint64_t i = 1; i <= 3; i++) {
        const struct gaussian back = gaussian_mul(M31, sign, gaussian_root(M31, i * (7 - j), 7));
        factors[i] = gaussian_divide(M31, gaussian_add(M31, gaussian_root(M31, i * j, 7), back), 2);
    }
    const unsigned first_two = combination(writer, terms[1], factors[1], terms[2], factors[2]);
    return sum(writer, first_two, times(writer, terms[3], factors[3]));
}

/* Outputs j and 7 - j share their halves. Products cost too little here for Rader's method. */
static void seven(struct writer *writer, unsigned *v)
{
    const unsigned first = v[0];
    unsigned sums[4], gaps[4];
    for (unsigned i = 1; i <= 3; i++) {
        sums[i] = sum(writer, v[i], v[7 - i]);
        gaps[i] = gap(writer, v[i], v[7 - i]);
        v[0] = sum(writer, v[0], sums[i]);
    }
    for (unsigned j = 1; j <= 3; j++) {
        const unsigned even =
            sum(writer, first, half_of_seven(writer, sums, j, (struct gaussian){1}));
        const unsigned odd = half_of_seven(writer, gaps, j, (struct gaussian){M31 - 1});
        v[j] = sum(writer, even, odd);
        v[7 - j] = gap(writer, even, odd);
    }
}

static void butterfly(struct writer *writer, unsigned *v, unsigned n)
{
    if (n == 2)
        two(writer, v);
    else if (n == 3)
        three(writer, v);
    else
        seven(writer, v);
}

const struct butterflies m31_butterflies = {rotate, butterfly};
