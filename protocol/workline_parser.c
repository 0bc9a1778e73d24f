#include "protocol/workline_parser.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "protocol/divisor.h"

enum { QUOTED_MAX = 12 }; /* of a bad field in a message: too little to give an id away */

void parser_refuse(struct parser *parser, const char *format, ...)
{
    if (parser->failed)
        return;
    char text[sizeof parser->err->text];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    error_set(parser->err, ERROR_INPUT, "%s", text);
    parser->failed = true;
}

void parser_refuse_text(struct parser *parser, const char *name, const char *text,
                        const char *fault)
{
    parser_refuse(parser, "%s \"%.*s%s\" %s", name, QUOTED_MAX, text,
                  strlen(text) > QUOTED_MAX ? "..." : "", fault);
}

void parser_expect_form(struct parser *parser, bool fits)
{
    if (!fits)
        parser_refuse(parser, "too few or too many fields; expected %s=%s", parser->keyword->name,
                      parser->keyword->fields);
}

static double parse_real(struct parser *parser, const char *text, const char *name)
{
    char *end = NULL;
    double value = strtod(text, &end);
    if (text_is_made_of(text, DIGITS ".eE+-") && !*end && *text != '-' && isfinite(value))
        return value;
    parser_refuse_text(parser, name, text, *text == '-' ? "is negative" : "is not a number");
    return 0;
}

/* Other programs write whole numbers as 76.0 and 3e7, too. */
uint64_t parser_whole(struct parser *parser, const char *text, const char *name, uint64_t most)
{
    uint64_t value = 0;
    bool fits = false;
    if (text_is_made_of(text, DIGITS)) {
        errno = 0;
        value = strtoull(text, NULL, 10);
        fits = errno == 0;
    } else {
        double real = parse_real(parser, text, name);
        if (real != floor(real))
            parser_refuse_text(parser, name, text, "is not a whole number");
        fits = real < 0x1p63;
        /* A double has only 53 bits, so the text is read again, unless it was refused. */
        if (fits && real > 0)
            value = (uint64_t)roundl(strtold(text, NULL));
    }
    if (fits && value <= most)
        return value;
    char fault[48];
    snprintf(fault, sizeof fault, "is above the limit of %" PRIu64, most);
    parser_refuse_text(parser, name, text, fault);
    return 0;
}

uint64_t parser_whole_at(struct parser *parser, size_t i, const char *name, uint64_t most)
{
    if (i >= parser->count)
        return 0;
    return parser_whole(parser, parser->field[i], name, most);
}

/* Kept to six decimals, so that it survives being written again. */
double parser_real_at(struct parser *parser, size_t i, const char *name, int most)
{
    if (i >= parser->count)
        return 0;
    double value = parse_real(parser, parser->field[i], name);
    if (value > most)
        parser_refuse(parser, "%s %g is above the limit of %d", name, value, most);
    return round(value * 1e6) / 1e6;
}

static const char *without_m(const char *exponent)
{
    return text_starts_with(exponent, "M") ? exponent + 1 : exponent;
}

bool parser_looks_like_exponent(const char *text)
{
    return text_is_made_of(without_m(text), DIGITS);
}

uint64_t parser_exponent_at(struct parser *parser, size_t i)
{
    if (parser->failed)
        return 0;
    const char *text = without_m(parser->field[i]);
    if (!parser_looks_like_exponent(parser->field[i]))
        parser_refuse_text(parser, "exponent", parser->field[i], "is not a positive whole number");
    uint64_t exponent = parser_whole(parser, text, "exponent", UINT64_MAX);

    if (exponent_is_prime(exponent))
        return exponent;
    const bool takes_composite = parser->keyword->traits & KEYWORD_TAKES_COMPOSITE;
    if (exponent < 2 || !takes_composite)
        parser_refuse(parser, "exponent %" PRIu64 " is not prime", exponent);
    else if (exponent_shares_factor(exponent))
        parser_refuse(parser,
                      "exponent %" PRIu64 " is not prime, and its number has a repeated factor",
                      exponent);
    return exponent;
}
