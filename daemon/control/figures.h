/* figures.h: figures and text in replies, which are null where they are not known. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

json_t *real_if(bool known, double value);
json_t *text_if_any(const char *text);
