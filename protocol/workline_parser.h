/* workline_parser.h: a work line's fields, and the numbers in them.
 * Only the first failure is kept, so these can be called in a row. A field that is absent or bad
 * reads as 0. */
#pragma once

#include "protocol/workline.h"

#define DIGITS "0123456789"

enum { PARSER_FIELDS_MAX = 12 };

struct parser {
    const struct keyword *keyword;
    char *field[PARSER_FIELDS_MAX]; /* those after the keyword and the id */
    size_t count;
    bool failed;
    struct error *err;
};

PRINTF_LIKE(2) void parser_refuse(struct parser *parser, const char *format, ...);

/* "<name> "<text>" <fault>" */
void parser_refuse_text(struct parser *parser, const char *name, const char *text,
                        const char *fault);

/* Refuses the line, with its keyword's usual form, unless the count of fields `fits`. */
void parser_expect_form(struct parser *parser, bool fits);

/* `name` is for the message. */
uint64_t parser_whole(struct parser *parser, const char *text, const char *name, uint64_t most);
uint64_t parser_whole_at(struct parser *parser, size_t i, const char *name, uint64_t most);
double parser_real_at(struct parser *parser, size_t i, const char *name, int most);

/* A prime, which may have an M in front. */
uint64_t parser_exponent_at(struct parser *parser, size_t i);
bool parser_looks_like_exponent(const char *text);
