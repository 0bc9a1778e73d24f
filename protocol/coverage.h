/* coverage.h: when two pieces of work are the same, and when a factor makes one pointless.
 * Adding, fetching and importing all decide by these rules, which docs/work-lines.md lists. */
#pragma once

#include <jansson.h>

#include "protocol/workline.h"

/* What is left to do of a line, as other work is subtracted from it. A plain value. */
struct remainder {
    struct workline line;
    enum coverage covered;     /* by all that has been subtracted */
    bool is_done[TF_BITS_MAX]; /* TF: the level from 2^i to 2^(i+1) */
};

/* Covered levels can cut a range of trial factoring into this many. */
enum { REMAINDER_LINES_MAX = TF_BITS_MAX / 2 };

struct remainder remainder_of(const struct workline *line);

/* Each returns whether that took anything away. `other` is a job that is queued or running, and
 * `result` a result line of any program. */
bool remainder_subtract_line(struct remainder *left, const struct workline *other);
bool remainder_subtract_result(struct remainder *left, const json_t *result);

/* Writes the lines that do what is left, which keep the assignment id, and returns their count:
 * the open ranges of trial factoring, a test without its P-1, the line itself, or none. */
size_t remainder_lines(const struct remainder *left, struct workline lines[REMAINDER_LINES_MAX]);

/* How much of `line` one job covers. */
enum coverage coverage_by_line(const struct workline *other, const struct workline *line);

/* Whether a new factor of the line's number ends it. It ends P-1 and tests, and trial factoring
 * unless `tf_continue`. Certifications go on, as does any work on a cofactor. */
bool coverage_ends_with_factor(const struct workline *line, bool tf_continue);

/* Whether the result has a true factor of the line's number, which ends the line. */
bool coverage_result_ends(const json_t *result, const struct workline *line, bool tf_continue);
