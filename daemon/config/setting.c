#include "daemon/config/setting.h"

#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/memory.h"

int setting_text(const struct setting *setting, const char *text, void *field, struct error *err)
{
    if (strlen(text) >= setting->size)
        return error_set(err, ERROR_INPUT, "longer than %zu characters", setting->size - 1);
    strncpy(field, text, setting->size);
    return 0;
}

int setting_path(const struct setting *setting, const char *text, void *field, struct error *err)
{
    if (*text && *text != '/')
        return error_set(err, ERROR_INPUT, "\"%s\" is not a full path; begin it with /", text);
    return setting_text(setting, text, field, err);
}

static int choose(const struct setting_choice *choices, const char *text, int *value,
                  struct error *err)
{
    char names[sizeof err->text] = "";
    for (const struct setting_choice *choice = choices; choice->name; choice++) {
        if (strcasecmp(choice->name, text) == 0) {
            *value = choice->value;
            return 0;
        }
        size_t used = strlen(names);
        const char *joint = choice[1].name ? ", " : " or ";
        snprintf(names + used, sizeof names - used, "%s%s", used ? joint : "", choice->name);
    }
    return error_set(err, ERROR_INPUT, "unknown value \"%.64s\"; expected %s", text, names);
}

int setting_choice(const struct setting *setting, const char *text, void *field, struct error *err)
{
    return choose(setting->choices, text, field, err);
}

int setting_set(const struct setting *setting, const char *text, void *field, struct error *err)
{
    static const char separators[] = ", \t";
    unsigned *set = field;
    int rc = 0, bit = 0;
    *set = 0;
    if (!text[strspn(text, separators)]) /* which fails, and lists the choices */
        return choose(setting->choices, "", &bit, err);
    if (strcasecmp(text, "all") == 0) {
        for (const struct setting_choice *choice = setting->choices; choice->name; choice++)
            *set |= 1u << choice->value;
        return 0;
    }
    char *words = memory_printf("%s", text), *rest = words;
    while (rest && rc == 0) {
        const char *word = strsep(&rest, separators);
        if (!*word)
            continue;
        rc = choose(setting->choices, word, &bit, err);
        if (rc == 0)
            *set |= 1u << bit;
    }
    free(words);
    return rc;
}

int setting_flag(const struct setting *setting, const char *text, void *field, struct error *err)
{
    static const struct setting_choice flags[] = {{"yes", 1},   {"no", 0}, {"true", 1},
                                                  {"false", 0}, {"on", 1}, {"off", 0},
                                                  {"1", 1},     {"0", 0},  {0}};
    (void)setting;
    int value = 0, rc = choose(flags, text, &value, err);
    *(bool *)field = value;
    return rc;
}

/* Returns the number that the text opens with, or NAN, and what follows it. */
static double leading_number(const char *text, const char **unit)
{
    char *end = NULL;
    double value = strtod(text, &end);
    *unit = end + strspn(end, " \t");
    return end == text ? NAN : value;
}

int setting_number(const struct setting *setting, const char *text, void *field, struct error *err)
{
    const char *unit = NULL;
    double value = leading_number(text, &unit);
    if (*unit || !(value >= setting->low && value <= setting->high))
        return error_set(err, ERROR_INPUT, "\"%.64s\" is not a number from %g to %g", text,
                         setting->low, setting->high);
    *(double *)field = value;
    return 0;
}

int setting_duration(const struct setting *setting, const char *text, void *field,
                     struct error *err)
{
    static const struct setting_choice units[] = {
        {"seconds", 1}, {"minutes", 60}, {"hours", 3600}, {"days", 86400}};
    const char *unit = NULL;
    double value = leading_number(text, &unit), seconds = NAN;
    for (size_t i = 0; i < COUNT_OF(units) && *unit; i++)
        if (strncasecmp(unit, units[i].name, strlen(unit)) == 0)
            seconds = value * units[i].value;
    if (isnan(seconds))
        return error_set(err, ERROR_INPUT, "\"%.64s\" is not a time such as 30s, 10m, 2h or 1d",
                         text);
    if (seconds < setting->low || seconds > setting->high)
        return error_set(err, ERROR_INPUT, "\"%.64s\" is not from %gs to %gs", text, setting->low,
                         setting->high);
    *(double *)field = seconds;
    return 0;
}

int setting_bytes(const struct setting *setting, const char *text, void *field, struct error *err)
{
    static const char *const units[][3] = {
        {"K", "KB", "KiB"}, {"M", "MB", "MiB"}, {"G", "GB", "GiB"}, {"T", "TB", "TiB"}};
    (void)setting;
    const char *unit = NULL;
    double value = leading_number(text, &unit), bytes = NAN;
    if (value == 0 && !*unit)
        bytes = 0;
    for (size_t i = 0; i < COUNT_OF(units); i++)
        for (size_t j = 0; j < COUNT_OF(*units); j++)
            if (strcasecmp(unit, units[i][j]) == 0)
                bytes = ldexp(value, 10 * (int)(i + 1));
    if (!(bytes >= 0 && bytes < 0x1p60))
        return error_set(err, ERROR_INPUT, "\"%.64s\" is not a size such as 500 MiB or 8 GiB",
                         text);
    *(uint64_t *)field = (uint64_t)bytes;
    return 0;
}
