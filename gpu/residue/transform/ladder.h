/* ladder.h: the transform lengths, and the exponents that each serves. */
#pragma once

#include <stdbool.h>

#include "gpu/residue/transform/field.h"

/* What a length has to do. */
struct demand {
    uint64_t exponent, min_length;
    unsigned terms;               /* products summed before a carry; 0 for just one */
    const char *min_length_field; /* as in ring_options */
    size_t members;               /* that a launch will have, if they are needed; 0 is as 1 */
};

/* The shortest length above `length`, or 0 if there is none. */
uint64_t ladder_next(const struct field *field, uint64_t length);

/* The exponents that a length serves; it may be empty. */
struct range {
    uint64_t least, most;
};

struct range ladder_range(const struct field *field, uint64_t length);

bool ladder_serves(const struct field *field, uint64_t length, struct demand demand);

/* The shortest length that serves, or 0. */
uint64_t ladder_first(const struct field *field, struct demand demand);
