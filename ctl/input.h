/* input.h: a text file that the user names, where "-" is standard input. */
#pragma once

#include "base/lines.h"

const char *input_name(const char *path);

/* Returns its bytes, for the caller to free once it has read `lines`. */
char *input_read(const char *path, size_t limit, struct lines *lines, struct error *err);
