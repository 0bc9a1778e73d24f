#include "gpu/residue/transform/codelet.h"

#include <math.h>
#include <stdarg.h>
#include <stdbool.h>

#include "base/error.h"

/* Values are numbered, and each is assigned once. */
struct writer {
    FILE *out;
    unsigned values;
};

PRINTF_LIKE(2) static unsigned emit(struct writer *writer, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    fprintf(writer->out, "    const Z t%u = ", writer->values);
    vfprintf(writer->out, format, args);
    fputs(";\n", writer->out);
    va_end(args);
    return writer->values++;
}

static long double angle(int k, unsigned n)
{
    return 2 * M_PIl * k / n;
}

/* a w^k for the n-th root w: the nearest quarter turn, which is free, and a tilt for the rest. */
static unsigned rotate(struct writer *writer, unsigned a, unsigned k, unsigned n)
{
    const unsigned quarters = (8 * (k % n) + n) / (2 * n);
    const long double rest = angle((int)(4 * (k % n)) - (int)(quarters * n), 4 * n);
    if (4 * k % n != 0)
        a = emit(writer, "tilt(t%u, %a, %a)", a, (double)cosl(rest), (double)tanl(rest));
    if (quarters & 1)
        a = emit(writer, "turn(t%u)", a);
    return quarters & 2 ? emit(writer, "negate(t%u)", a) : a;
}

/* Outputs j and n - j share their sums of cosines and of sines. The largest sine is factored out,
 * to be fused into the last additions. */
static void odd_prime(struct writer *writer, unsigned *v, unsigned n)
{
    unsigned sums[MAX_RADIX], gaps[MAX_RADIX];
    const unsigned first = v[0], half = n / 2;
    for (unsigned i = 1; i <= half; i++) {
        sums[i] = emit(writer, "add(t%u, t%u)", v[i], v[n - i]);
        gaps[i] = emit(writer, "sub(t%u, t%u)", v[i], v[n - i]);
        v[0] = emit(writer, "add(t%u, t%u)", v[0], sums[i]);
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
            even = emit(writer, "add_scaled(t%u, %a, t%u)", even, (double)cosl(at), sums[i]);
            if (i != lead)
                odd = emit(writer, "add_scaled(t%u, %a, t%u)", odd, (double)(sinl(at) / sine),
                           gaps[i]);
        }
        v[j] = emit(writer, "add_scaled(t%u, %a, turn(t%u))", even, (double)sine, odd);
        v[n - j] = emit(writer, "add_scaled(t%u, %a, turn(t%u))", even, (double)-sine, odd);
    }
}

static void transform(struct writer *writer, unsigned *v, unsigned n);

/* n = a b. Coprime factors need no twiddles, as indices then split by the Chinese remainder
 * theorem (Good-Thomas); others do (Cooley-Tukey). */
static void composite(struct writer *writer, unsigned *v, unsigned a, unsigned b, bool coprime)
{
    const unsigned n = a * b;
    unsigned grid[MAX_RADIX], line[MAX_RADIX];
    for (unsigned y = 0; y < b; y++) {
        for (unsigned x = 0; x < a; x++)
            line[x] = v[(x * b + y * (coprime ? a : 1)) % n];
        transform(writer, line, a);
        for (unsigned x = 0; x < a; x++)
            grid[x * b + y] = rotate(writer, line[x], coprime ? 0 : x * y, n);
    }
    for (size_t x = 0; x < a; x++)
        transform(writer, grid + x * b, b);
    for (unsigned j = 0; j < n; j++)
        v[j] = grid[j % a * b + (coprime ? j % b : j / a)];
}

static void transform(struct writer *writer, unsigned *v, unsigned n)
{
    if (n < 2)
        return;
    unsigned prime = 2, power = 1;
    while (n % prime != 0)
        prime++;
    while (n / power % prime == 0)
        power *= prime;

    if (power < n) {
        composite(writer, v, power, n / power, true);
    } else if (prime < n) {
        const unsigned a = prime == 2 && n > 4 ? 4 : prime;
        composite(writer, v, a, n / a, false);
    } else if (n > 2) {
        odd_prime(writer, v, n);
    } else {
        const unsigned sum = emit(writer, "add(t%u, t%u)", v[0], v[1]);
        v[1] = emit(writer, "sub(t%u, t%u)", v[0], v[1]);
        v[0] = sum;
    }
}

static void write_outputs(FILE *out, const unsigned *v, unsigned radix, bool negated)
{
    for (unsigned j = 0; j < radix; j++)
        fprintf(out, "    v[%u] = t%u;\n", j, v[negated ? (radix - j) % radix : j]);
    fputs("}\n", out);
}

void codelet_write(FILE *out, const char *name, unsigned radix)
{
    struct writer writer = {out, 0};
    unsigned v[MAX_RADIX] = {0};
    for (int inverse = 0; inverse < 2; inverse++) {
        fprintf(out, "INLINE void %s_%s(Z *v)\n{\n", inverse ? "inverse" : "dft", name);
        for (unsigned i = 0; i < radix; i++)
            v[i] = emit(&writer, "v[%u]", i);
        transform(&writer, v, radix);
        write_outputs(out, v, radix, inverse);
    }

    fprintf(out, "INLINE void turns_%s(Z *v, Z z)\n{\n", name);
    const unsigned z = emit(&writer, "z");
    for (unsigned j = 0; j < radix; j++)
        v[j] = rotate(&writer, z, j, radix);
    write_outputs(out, v, radix, false);
}
