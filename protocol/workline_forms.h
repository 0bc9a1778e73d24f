/* workline_forms.h: reading and writing the fields that the lines of several kinds have. */
#pragma once

#include "protocol/workline_parser.h"

enum { FACTORED_BITS_MAX = 200, KBNC_FIELDS = 4 };

double forms_bits_at(struct parser *parser, size_t i);
double forms_tests_saved_at(struct parser *parser, size_t i);

/* The number k*b^n+c. */
void forms_read_kbnc(struct parser *parser, struct workline *line);

/* Reads k,b,n,c or a bare exponent, and returns the count of fields that it took. No form has more
 * than two fields after a bare exponent. */
size_t forms_read_number(struct parser *parser, struct workline *line);

/* k,b,n,c,B1,B2 */
void forms_read_number_and_bounds(struct parser *parser, struct workline *line);

PRINTF_LIKE(2) void forms_append(char text[WORKLINE_MAX], const char *format, ...);
void forms_append_kbnc(char text[WORKLINE_MAX], const struct workline *line);
void forms_append_number_and_bounds(char text[WORKLINE_MAX], const struct workline *line);

/* Whether the line says how far its number has been factored, or asks for P-1. */
bool forms_has_history(const struct workline *line);
