#include "gpu/residue/transform/field.h"

const struct field *const fields[FIELDS] = {&fp64_field};
