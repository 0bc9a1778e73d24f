/* workline_forms.h: what the fields mean after each keyword, in the forms that programs write. */
#pragma once

#include "protocol/workline_parser.h"

/* Fills in the line, which has its type, id, known factors and any bounds from in front. */
void forms_read(struct parser *parser, struct workline *line);
