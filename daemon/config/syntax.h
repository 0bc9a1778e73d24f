/* syntax.h: the lines of a configuration file: "[section]" and "name = value".
 * A comment starts with # or ; at the start of a line or after a space. */
#pragma once

#include "base/error.h"

/* `section` is "" before the first heading. Returns 0, or -1 to end the reading. */
typedef int syntax_handler(void *data, const char *section, const char *name, const char *value,
                           struct error *err);

/* Hands over each setting in turn. An error's text starts with `file_name` and the line. */
int syntax_read(const char *file_name, const char *text, syntax_handler *handler, void *data,
                struct error *err);
