#include "gpu/residue/transform/field.h"

#include <math.h>

const struct field *const fields[FIELDS] = {&fp64_field, &integer_field};

double field_min_bits(uint64_t length)
{
    return log2((double)length) / 2 + 3;
}
