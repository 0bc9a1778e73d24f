#include "gpu/residue/transform/hybrid.h"

extern const char integer_cl[], m31_cl[], fp32_cl[], complex_cl[], hybrid_cl[];

/* What all the fields of a point define, and so must define under different names. */
static const char *const shared_names[] = {
    "Z",       "Root",      "add",        "sub",           "negate",
    "times_i", "tighten",   "conjugate",  "conjugate_if",  "storable",
    "mul",     "product",   "square",     "mul_conjugate", "mul_sub",
    "compose", "rotatable", "square_sub", "rescale",       "quarter_of_one_plus",
    NULL,
};

static void write_field(FILE *out, const char *prefix, const char *const *sources,
                        const struct butterflies *butterflies, const struct radices *radices)
{
    for (const char *const *name = shared_names; *name; name++)
        fprintf(out, "#define %s %s%s\n", *name, prefix, *name);
    for (; *sources; sources++)
        fputs(*sources, out);
    codelets_write(out, butterflies, prefix, radices);
    for (const char *const *name = shared_names; *name; name++)
        fprintf(out, "#undef %s\n", *name);
}

void hybrid_write(FILE *out, unsigned minor_fields, const struct radices *radices)
{
    const bool with_m31 = minor_fields & WITH_M31, with_fp32 = minor_fields & WITH_FP32;
    fprintf(out, "#define WITH_M31 %d\n#define WITH_FP32 %d\n", with_m31, with_fp32);
    write_field(out, "major_", (const char *const[]){integer_cl, NULL}, &integer_butterflies,
                radices);
    if (with_m31)
        write_field(out, "m31_", (const char *const[]){m31_cl, NULL}, &m31_butterflies, radices);
    if (with_fp32)
        write_field(out, "fp32_", (const char *const[]){fp32_cl, complex_cl, NULL},
                    &complex_butterflies, radices);
    fputs(hybrid_cl, out);
}
