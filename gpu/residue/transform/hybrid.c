#include "gpu/residue/transform/hybrid.h"

extern const char integer_cl[], hybrid_cl[];

/* What both halves of a point define, and so must define under different names. */
static const char *const shared_names[] = {
    "Z",       "Root",      "add",        "sub",           "negate",
    "times_i", "tighten",   "conjugate",  "conjugate_if",  "storable",
    "mul",     "product",   "square",     "mul_conjugate", "mul_sub",
    "compose", "rotatable", "square_sub", "rescale",       "quarter_of_one_plus",
    NULL,
};

static void write_half(FILE *out, const char *prefix, const char *const *sources,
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

void hybrid_write(FILE *out, const char *const *minor_sources,
                  const struct butterflies *minor_butterflies, const struct radices *radices)
{
    write_half(out, "major_", (const char *const[]){integer_cl, NULL}, &integer_butterflies,
               radices);
    write_half(out, "minor_", minor_sources, minor_butterflies, radices);
    fputs(hybrid_cl, out);
}
