#include "gpu/residue/transform/codelet.h"

#include <stdarg.h>

unsigned codelet_emit(struct writer *writer, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    fprintf(writer->out, "    const Z t%u = ", writer->values);
    vfprintf(writer->out, format, args);
    fputs(";\n", writer->out);
    va_end(args);
    writer->sizes[writer->values] = 1;
    return writer->values++;
}

unsigned codelet_sized(struct writer *writer, unsigned value, unsigned size)
{
    writer->sizes[value] = (unsigned char)size;
    return value;
}

unsigned codelet_times_i(struct writer *writer, unsigned a, unsigned quarters)
{
    if (quarters & 1)
        a = codelet_emit(writer, "times_i(t%u)", a);
    if (quarters & 2)
        a = codelet_emit(writer, "negate(t%u)", a);
    return a;
}

/* n = a b. Coprime factors need no twiddles, as indices then split by the Chinese remainder
 * theorem (Good-Thomas); others do (Cooley-Tukey). */
static void composite(struct writer *writer, unsigned *v, unsigned a, unsigned b, bool coprime)
{
    const unsigned n = a * b;
    unsigned grid[MAX_RADIX], line[MAX_RADIX];
    for (unsigned y = 0; y < b; y++) {
        for (unsigned x = 0; x < a; x++)
            line[x] = v[(x * b + y * (coprime ? a : 1)) % n];
        codelet_transform(writer, line, a);
        for (unsigned x = 0; x < a; x++)
            grid[x * b + y] = writer->butterflies->rotate(writer, line[x], coprime ? 0 : x * y, n);
    }
    for (size_t x = 0; x < a; x++)
        codelet_transform(writer, grid + x * b, b);
    for (unsigned j = 0; j < n; j++)
        v[j] = grid[j % a * b + (coprime ? j % b : j / a)];
}

void codelet_transform(struct writer *writer, unsigned *v, unsigned n)
{
    if (n < 2)
        return;
    unsigned prime = 2, power = 1;
    while (n % prime != 0)
        prime++;
    while (n / power % prime == 0)
        power *= prime;

    if (n == prime || (n == 4 && writer->butterflies->has_four)) {
        writer->butterflies->butterfly(writer, v, n);
    } else if (power < n) {
        composite(writer, v, power, n / power, true);
    } else {
        const unsigned a = prime == 2 && n > 4 ? 4 : prime;
        composite(writer, v, a, n / a, false);
    }
}

static void write_outputs(FILE *out, const unsigned *v, unsigned radix, bool negated)
{
    for (unsigned j = 0; j < radix; j++)
        fprintf(out, "    v[%u] = t%u;\n", j, v[negated ? (radix - j) % radix : j]);
    fputs("}\n", out);
}

static void write_transforms(struct writer *writer, const char *prefix, const char *stage,
                             unsigned radix)
{
    unsigned v[MAX_RADIX] = {0};
    for (int inverse = 0; inverse < 2; inverse++) {
        fprintf(writer->out, "INLINE void %s%s_%s(Z *v)\n{\n", prefix, inverse ? "inverse" : "dft",
                stage);
        writer->values = 0;
        for (unsigned i = 0; i < radix; i++)
            v[i] = codelet_emit(writer, "v[%u]", i);
        codelet_transform(writer, v, radix);
        write_outputs(writer->out, v, radix, inverse);
    }
}

static void write_core_roots(struct writer *writer, const char *prefix, unsigned radix)
{
    unsigned v[MAX_RADIX] = {0};
    fprintf(writer->out, "INLINE void %score_roots_from(Z *v, Z z)\n{\n", prefix);
    writer->values = 0;
    const unsigned z = codelet_emit(writer, "z");
    for (unsigned j = 0; j < radix; j++)
        v[j] = writer->butterflies->rotate(writer, z, j, radix);
    write_outputs(writer->out, v, radix, false);
}

void codelets_write(FILE *out, const struct butterflies *butterflies, const char *prefix,
                    const struct radices *radices)
{
    static const char *const names[] = {"first", "second", "third", "core"};
    struct writer writer = {out, butterflies};
    for (enum stage stage = FIRST; stage < STAGES; stage++)
        write_transforms(&writer, prefix, names[stage], radices->line[stage]);
    write_transforms(&writer, prefix, "outer", radices->outer);
    write_core_roots(&writer, prefix, radices->line[CORE]);
}
