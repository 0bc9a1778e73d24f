#include "base/field.h"

#include <string.h>

const char *field_text(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

long long field_integer(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

double field_real(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

bool field_flag(const json_t *object, const char *key)
{
    return json_is_true(json_object_get(object, key));
}

bool field_is(const json_t *object, const char *key, const char *text)
{
    return strcmp(field_text(object, key), text) == 0;
}

bool field_lists(const json_t *object, const char *key, const char *text)
{
    const json_t *array = json_object_get(object, key);
    for (size_t i = 0; text && i < json_array_size(array); i++) {
        const char *listed = json_string_value(json_array_get(array, i));
        if (listed && strcmp(listed, text) == 0)
            return true;
    }
    return false;
}
