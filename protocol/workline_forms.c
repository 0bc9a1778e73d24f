#include "protocol/workline_forms.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { TESTS_SAVED_MAX = 100 };

double forms_bits_at(struct parser *parser, size_t i)
{
    return parser_real_at(parser, i, "bit level", FACTORED_BITS_MAX);
}

double forms_tests_saved_at(struct parser *parser, size_t i)
{
    return parser_real_at(parser, i, "tests saved", TESTS_SAVED_MAX);
}

static bool field_equals(const struct parser *parser, size_t i, const char *text)
{
    return i < parser->count && strcmp(parser->field[i], text) == 0;
}

void forms_read_kbnc(struct parser *parser, struct workline *line)
{
    parser_expect_form(parser, parser->count >= KBNC_FIELDS);
    if (!field_equals(parser, 0, "1") || !field_equals(parser, 1, "2") ||
        !field_equals(parser, 3, "-1"))
        parser_refuse(parser, "not a Mersenne number: k,b,n,c must be 1,2,exponent,-1");
    line->exponent = parser_exponent_at(parser, 2);
}

size_t forms_read_number(struct parser *parser, struct workline *line)
{
    bool begins_as_kbnc = field_equals(parser, 0, "1") && field_equals(parser, 1, "2");
    if (parser->count >= KBNC_FIELDS || begins_as_kbnc) {
        forms_read_kbnc(parser, line);
        return KBNC_FIELDS;
    }
    line->exponent = parser_exponent_at(parser, 0);
    return 1;
}

void forms_read_number_and_bounds(struct parser *parser, struct workline *line)
{
    forms_read_kbnc(parser, line);
    line->b1 = parser_whole_at(parser, 4, "B1", INT64_MAX);
    line->b2 = parser_whole_at(parser, 5, "B2", INT64_MAX);
    if (!line->b1)
        parser_refuse(parser, "B1 must be above 0");
}

void forms_append(char text[WORKLINE_MAX], const char *format, ...)
{
    size_t used = strlen(text);
    va_list args;
    va_start(args, format);
    vsnprintf(text + used, WORKLINE_MAX - used, format, args);
    va_end(args);
}

void forms_append_kbnc(char text[WORKLINE_MAX], const struct workline *line)
{
    forms_append(text, "1,2,%" PRIu64 ",-1", line->exponent);
}

void forms_append_number_and_bounds(char text[WORKLINE_MAX], const struct workline *line)
{
    forms_append_kbnc(text, line);
    forms_append(text, ",%" PRIu64 ",%" PRIu64, line->b1, line->b2);
}

bool forms_has_history(const struct workline *line)
{
    return line->factored_bits > 0 || line->tests_saved > 0;
}
