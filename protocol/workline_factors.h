/* workline_factors.h: the known factors at the end of a work line. */
#pragma once

#include "protocol/workline_parser.h"

/* Moves the quoted list from the end of the text to `factors`. */
void known_factors_take(struct parser *parser, char *text, char factors[KNOWN_FACTORS_MAX]);

/* Checks the list, and returns a copy that lasts as long as the process; NULL if it is wrong. */
const char *known_factors_keep(struct parser *parser, const char *factors, uint64_t exponent);
