#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "protocol/workline.h"

PRINTF_LIKE(2) static void append(char text[WORKLINE_MAX], const char *format, ...)
{
    size_t used = strlen(text);
    va_list args;
    va_start(args, format);
    vsnprintf(text + used, WORKLINE_MAX - used, format, args);
    va_end(args);
}

static void append_fields(char text[WORKLINE_MAX], const struct workline *line, bool with_bounds)
{
    bool has_history = line->factored_bits > 0 || line->tests_saved > 0;
    if (line->type == WORK_TF || line->type == WORK_LL)
        append(text, "%" PRIu64, line->exponent);
    else
        append(text, "1,2,%" PRIu64 ",-1", line->exponent);
    if (with_bounds)
        append(text, ",%" PRIu64 ",%" PRIu64, line->b1, line->b2);

    switch (line->type) {
    case WORK_TF:
        append(text, ",%u,%u", line->bit_lo, line->bit_hi);
        break;
    case WORK_PM1:
        if (!with_bounds)
            append(text, ",%.9g,%.9g", line->factored_bits, line->tests_saved);
        else if (line->b2_start)
            append(text, ",%.9g,%" PRIu64, line->factored_bits, line->b2_start);
        else if (has_history)
            append(text, ",%.9g", line->factored_bits);
        break;
    case WORK_PRP: {
        bool is_usual = line->base == 3 && line->residue_type == workline_usual_type(line);
        if (has_history || !is_usual)
            append(text, ",%.9g,%.9g", line->factored_bits, line->tests_saved);
        if (!is_usual)
            append(text, ",%u,%u", line->base, line->residue_type);
        break;
    }
    case WORK_LL:
        if (has_history)
            append(text, ",%.9g,%d", line->factored_bits, line->tests_saved == 0);
        break;
    case WORK_CERT:
        append(text, ",%" PRIu64, line->squarings);
        break;
    case WORK_ECM:
        append(text, ",%" PRIu64, line->curves);
        break;
    }
}

void workline_format(const struct workline *line, char text[WORKLINE_MAX])
{
    const struct keyword *keyword = keyword_for_line(line);
    bool bounds_are_fields = keyword->traits & KEYWORD_BOUNDS_AS_FIELDS;
    text[0] = '\0';
    if (!bounds_are_fields && line->b1)
        append(text, "B1=%" PRIu64 "%s", line->b1, line->b2 ? "," : ";");
    if (!bounds_are_fields && line->b2)
        append(text, "B2=%" PRIu64 ";", line->b2);

    append(text, "%s=", keyword->name);
    if (line->assignment_id[0])
        append(text, "%s,", line->assignment_id);
    else if (!line->may_reserve)
        append(text, "N/A,");
    append_fields(text, line, bounds_are_fields);
    if (*workline_known_factors(line))
        append(text, ",\"%s\"", workline_known_factors(line));
}

static void format_without_id(struct workline line, char text[WORKLINE_MAX])
{
    line.assignment_id[0] = '\0';
    line.may_reserve = true;
    workline_format(&line, text);
}

bool workline_is_copy(const struct workline *a, const struct workline *b)
{
    char of_a[WORKLINE_MAX], of_b[WORKLINE_MAX];
    format_without_id(*a, of_a);
    format_without_id(*b, of_b);
    return strcmp(of_a, of_b) == 0;
}
