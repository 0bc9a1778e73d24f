#include "gpu/residue/transform/field.h"

#include <math.h>
#include <string.h>

const struct field *const fields[FIELDS] = {&fp64_field, &integer_field, &fp32_field, &m31_field,
                                            &triple_field};

const struct field *field_named(const char *name)
{
    for (size_t i = 0; i < FIELDS; i++)
        if (strcmp(name, fields[i]->name) == 0)
            return fields[i];
    return NULL;
}

double field_min_bits(uint64_t length)
{
    return log2((double)length) / 2 + 2;
}

bool field_is_allowed(const struct field *field, const struct device_info *device,
                      enum transform_choice choice)
{
    return (choice == TRANSFORM_AUTO || choice == field->choice) &&
           (!field->needs_fp64 || device->has_fp64);
}
