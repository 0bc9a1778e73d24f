/* print.h: parts of replies, as a person reads them. */
#pragma once

#include <jansson.h>

#include "base/text.h"

enum { SCREEN_COLUMNS = 80 };

/* Prints `first` and the text, wrapped to the screen, with later lines indented. Control characters
 * become spaces, as the text may come from a server. */
void print_wrapped(const char *first, int indent, const char *text);

/* "62.4%" and "3h08m" of a job, or "-" where they are unknown. */
struct text job_done(const json_t *job);
struct text job_eta(const json_t *job);

/* Its work, with its B1 if it has one and the column is wide enough. */
struct text job_work(const json_t *job, size_t width);
