/* field.h: the fields of a JSON object.
 * One that is absent or of another type is "", 0 or false, as are all those of a NULL object. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

/* The text belongs to the object. */
const char *field_text(const json_t *object, const char *key);
long long field_integer(const json_t *object, const char *key);
double field_real(const json_t *object, const char *key);
bool field_flag(const json_t *object, const char *key);

/* Whether the field is this text. */
bool field_is(const json_t *object, const char *key, const char *text);

/* Whether the field is an array that has this text. None has a NULL text. */
bool field_lists(const json_t *object, const char *key, const char *text);
