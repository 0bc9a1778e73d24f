/* figures.h: figures and text in replies, which are null where they are not known. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <time.h>

json_t *real_if(bool known, double value);
json_t *text_if_any(const char *text);

/* The seconds since a date, which is 0 if it is not known. */
json_t *age_of(time_t then);
