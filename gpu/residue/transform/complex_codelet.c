/* Butterflies for kernels/complex.cl. */
#include <math.h>

#include "gpu/residue/transform/codelet.h"

static long double angle(int k, unsigned n)
{
    return 2 * M_PIl * k / n;
}

static void two(struct writer *writer, unsigned *v)
{
    const unsigned sum = codelet_emit(writer, "add(t%u, t%u)", v[0], v[1]);
    v[1] = codelet_emit(writer, "sub(t%u, t%u)", v[0], v[1]);
    v[0] = sum;
}

/* a w^k for the n-th root w: the nearest quarter turn, which is free, and a tilt for the rest. */
static unsigned rotate(struct writer *writer, unsigned a, unsigned k, unsigned n)
{
    const unsigned quarters = (8 * (k % n) + n) / (2 * n);
    const long double rest = angle((int)(4 * (k % n)) - (int)(quarters * n), 4 * n);
    if (4 * k % n != 0)
        a = codelet_emit(writer, "tilt(t%u, REAL(%a), REAL(%a))", a, (double)cosl(rest),
                         (double)tanl(rest));
    return codelet_times_i(writer, a, quarters);
}

/* Outputs j and n - j share their sums of cosines and of sines. The largest sine is factored out,
 * to be fused into the last additions. */
static void odd_prime(struct writer *writer, unsigned *v, unsigned n)
{
    unsigned sums[MAX_RADIX], gaps[MAX_RADIX];
    const unsigned first = v[0], half = n / 2;
    for (unsigned i = 1; i <= half; i++) {
        sums[i] = codelet_emit(writer, "add(t%u, t%u)", v[i], v[n - i]);
        gaps[i] = codelet_emit(writer, "sub(t%u, t%u)", v[i], v[n - i]);
        v[0] = codelet_emit(writer, "add(t%u, t%u)", v[0], sums[i]);
    }
    for (unsigned j = 1; j <= half; j++) {
        unsigned lead = 1;
        for (unsigned i = 2; i <= half; i++)
            if (fabsl(sinl(angle((int)(i * j), n))) > fabsl(sinl(angle((int)(lead * j), n))))
                lead = i;
        const long double sine = sinl(angle((int)(lead * j), n));
        unsigned even = first, odd = gaps[lead];
        for (unsigned i = 1; i <= half; i++) {
            const long double at = angle((int)(i * j), n);
            even = codelet_emit(writer, "add_scaled(t%u, REAL(%a), t%u)", even, (double)cosl(at),
                                sums[i]);
            if (i != lead)
                odd = codelet_emit(writer, "add_scaled(t%u, REAL(%a), t%u)", odd,
                                   (double)(sinl(at) / sine), gaps[i]);
        }
        v[j] = codelet_emit(writer, "add_scaled(t%u, REAL(%a), times_i(t%u))", even, (double)sine,
                            odd);
        v[n - j] = codelet_emit(writer, "add_scaled(t%u, REAL(%a), times_i(t%u))", even,
                                (double)-sine, odd);
    }
}

static void butterfly(struct writer *writer, unsigned *v, unsigned n)
{
    if (n == 2)
        two(writer, v);
    else
        odd_prime(writer, v, n);
}

const struct butterflies complex_butterflies = {rotate, butterfly};
