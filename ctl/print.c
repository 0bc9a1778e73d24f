#include "ctl/print.h"

#include <ctype.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include "base/field.h"
#include "base/memory.h"

static bool is_gap(char c)
{
    return c == ' ' || iscntrl((unsigned char)c);
}

void print_wrapped(const char *first, int indent, const char *text)
{
    int column = printf("%s", first);
    for (bool has_word = false; *text;) {
        int length = 0;
        while (text[length] && !is_gap(text[length]))
            length++;
        if (length && has_word)
            column = column + 1 + length > SCREEN_COLUMNS ? printf("\n%*s", indent, "") - 1
                                                          : column + printf(" ");
        column += printf("%.*s", length, text);
        has_word |= length > 0;
        text += length ? length : 1;
    }
    putchar('\n');
}

/* As GIMPS writes bounds: 50k, 1.5M. */
static struct text bound_text(double bound)
{
    static const char *const units[] = {"", "k", "M", "G"};
    size_t unit = 0;
    for (; bound >= 999.5 && unit + 1 < COUNT_OF(units); unit++)
        bound /= 1000;
    return text_printf("%.3g%s", bound, units[unit]);
}

struct text job_work(const json_t *job, size_t width)
{
    const char *work = field_text(job, "work");
    const double b1 = field_real(job, "b1");
    const struct text with_bound = text_printf("%s B1=%s", work, bound_text(b1).chars);
    if (b1 > 0 && strlen(with_bound.chars) <= width)
        return with_bound;
    return text_printf("%s", work);
}

struct text job_done(const json_t *job)
{
    const json_t *fraction = json_object_get(job, "fraction");
    /* Rounded down, so that 100% means finished. */
    return json_is_number(fraction)
               ? text_printf("%.1f%%", floor(json_number_value(fraction) * 1000) / 10)
               : text_printf("-");
}

struct text job_eta(const json_t *job)
{
    const json_t *seconds = json_object_get(job, "eta_seconds");
    if (!json_is_number(seconds))
        return text_printf("-");
    return text_printf("%s%s", json_is_true(json_object_get(job, "eta_is_guess")) ? "~" : "",
                       text_duration(json_number_value(seconds)).chars);
}
