#include "base/text.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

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
    return minutes ? text_printf("%lldm", minutes) : text_printf("%llds", whole);
}

struct text text_size(double bytes)
{
    static const char *const units[] = {"bytes", "KiB", "MiB", "GiB", "TiB", "PiB"};
    size_t unit = 0;
    for (; bytes >= 1024 && unit + 1 < COUNT_OF(units); unit++)
        bytes /= 1024;
    return text_printf("%.*f %s", unit && bytes < 10, bytes, units[unit]);
}

struct text text_count(long long count, const char *noun)
{
    return text_printf("%lld %s%s", count, noun, count == 1 ? "" : "s");
}

static struct text rate(double value, const char *unit)
{
    return text_printf("%.*f %s", (value < 100) + (value < 10), value, unit);
}

struct text text_speed(double ghz_days_per_day, double us_per_iteration, double us_per_prime)
{
    if (ghz_days_per_day > 0)
        return rate(ghz_days_per_day, "GHzd/d");
    if (us_per_iteration > 0)
        return rate(us_per_iteration, "us/it");
    return us_per_prime > 0 ? rate(us_per_prime, "us/prime") : text_printf("-");
}

bool text_is_made_of(const char *text, const char *characters)
{
    return *text && !text[strspn(text, characters)];
}
