#include "base/text.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "base/memory.h"

struct text text_printf(const char *format, ...)
{
    struct text text;
    va_list args;
    va_start(args, format);
    vsnprintf(text.chars, sizeof text.chars, format, args);
    va_end(args);
    return text;
}

struct text text_duration(double seconds)
{
    long long whole = llround(fmin(fmax(seconds, 0), 1e15));
    long long minutes = whole / 60, hours = minutes / 60, days = hours / 24;
    if (days >= 1000)
        return text_printf("%lldy", days / 365);
    if (days)
        return text_printf("%lldd %lldh", days, hours % 24);
    if (hours)
        return text_printf("%lldh%02lldm", hours, minutes % 60);
    if (minutes)
        return text_printf("%lldm", minutes);
    return text_printf("%llds", whole);
}

struct text text_size(double bytes)
{
    static const char *const units[] = {"bytes", "KiB", "MiB", "GiB", "TiB", "PiB"};
    size_t unit = 0;
    for (; bytes >= 1024 && unit + 1 < COUNT_OF(units); unit++)
        bytes /= 1024;
    int decimals = unit > 0 && bytes < 10 ? 1 : 0;
    return text_printf("%.*f %s", decimals, bytes, units[unit]);
}

struct text text_count(long long count, const char *noun)
{
    return text_printf("%lld %s%s", count, noun, count == 1 ? "" : "s");
}

static struct text rate(double value, const char *unit)
{
    int decimals = 0;
    if (value < 10)
        decimals = 2;
    else if (value < 100)
        decimals = 1;
    return text_printf("%.*f %s", decimals, value, unit);
}

struct text text_speed(double ghz_days_per_day, double us_per_iteration, double us_per_prime,
                       double seconds_per_curve)
{
    if (ghz_days_per_day > 0)
        return rate(ghz_days_per_day, "GHzd/d");
    if (us_per_iteration > 0)
        return rate(us_per_iteration, "us/it");
    if (us_per_prime > 0 && us_per_prime < 0.1)
        return rate(1000 * us_per_prime, "ns/prime");
    if (us_per_prime > 0)
        return rate(us_per_prime, "us/prime");
    if (seconds_per_curve >= 1)
        return rate(seconds_per_curve, "s/curve");
    if (seconds_per_curve > 0)
        return rate(1e3 * seconds_per_curve, "ms/curve");
    return text_printf("-");
}

bool text_is_made_of(const char *text, const char *characters)
{
    return *text && !text[strspn(text, characters)];
}

bool text_starts_with(const char *text, const char *prefix)
{
    return strncasecmp(text, prefix, strlen(prefix)) == 0;
}

/* The length of the blank that begins the text, or 0. Ctrl-Z ends the files of DOS's tools. */
static size_t blank_length(const char *text)
{
    static const char *const blanks[] = {
        " ", "\t", "\r", "\n", "\f", "\v", "\x1A", "\u00A0", "\u200B", "\u202F", "\uFEFF",
    };
    if (*text > ' ' && *text <= '~')
        return 0;
    for (size_t i = 0; i < COUNT_OF(blanks); i++)
        if (strncmp(text, blanks[i], strlen(blanks[i])) == 0)
            return strlen(blanks[i]);
    return 0;
}

char *text_trim(char *text)
{
    while (blank_length(text))
        text += blank_length(text);
    char *end = text;
    for (char *c = text; *c;) {
        size_t blank = blank_length(c);
        if (blank)
            c += blank;
        else
            end = ++c;
    }
    *end = '\0';
    return text;
}
