/* text.h: figures as a person reads them, and tests on text that a person typed.
 * A figure is returned by value, so `printf("%s", text_size(n).chars)` needs no buffer. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

struct text {
    char chars[64];
};

/* Cut short if it does not fit. */
PRINTF_LIKE(1) struct text text_printf(const char *format, ...);

/* "42s", "7m", "3h08m", "12d 4h" */
struct text text_duration(double seconds);

/* "18 MiB", "1.5 GiB" */
struct text text_size(double bytes);

/* "1 job", "9 jobs" */
struct text text_count(long long count, const char *noun);

/* "203 us/it", "11800 GHzd/d", "83 us/prime" or "22.0 ms/curve", by the first that is above 0;
 * otherwise "-". */
struct text text_speed(double ghz_days_per_day, double us_per_iteration, double us_per_prime,
                       double seconds_per_curve);

/* Whether the text has at least one character, and only these. */
bool text_is_made_of(const char *text, const char *characters);

/* In any letter case. */
bool text_starts_with(const char *text, const char *prefix);

/* Cuts off the blanks at the end, and returns what follows those at the start. Byte-order marks,
 * which joining files leaves on any line, and the no-break spaces of web pages count as blanks. */
char *text_trim(char *text);
