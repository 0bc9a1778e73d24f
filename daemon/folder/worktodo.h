/* worktodo.h: the work folder's worktodo.txt, and the worktodo.add that joins it.
 * A line is known by its usual spelling, its "key". Further copies of a repeatable line have a
 * number too, as a comment. Calls block on the disk. */
#pragma once

#include <jansson.h>
#include <stdint.h>

#include "base/error.h"
#include "base/text.h"

#define WORKTODO_FILE "worktodo.txt"

/* What is remembered from one look to the next. Zero it at first. */
struct worktodo {
    struct text seen, read; /* the files' sizes and times: at the last look, and when last read */
};

struct worktodo_news {
    json_t *keys; /* all its jobs in order, each with its worker; NULL if it has not changed */
    unsigned bad_lines;  /* which stay in it */
    struct error reason; /* for the first of those */
    const char *locked;  /* the file that another program holds, or NULL */
};

enum worktodo_outcome { WORKTODO_FAILED = -1, WORKTODO_LOCKED, WORKTODO_CHANGING, WORKTODO_DONE };

/* Removes the lines whose keys are in the set `finished`, takes in worktodo.add, and reads what is
 * left. Files that have changed since the last look may be half written, and are left for the next.
 */
enum worktodo_outcome worktodo_update(struct worktodo *worktodo, int dir, const json_t *finished,
                                      struct worktodo_news *news, struct error *err);

/* The file in which AutoPrimeNet leaves a certification's start value. */
struct text worktodo_start_value_name(uint64_t exponent);
