/* workrange.h: a work line with a range in place of its exponent, as in "Factor=1000-1100,60,61",
 * which stands for a line for each prime in the range. */
#pragma once

#include "protocol/workline.h"

/* The widest range; it has a few hundred thousand primes. */
enum { WORKRANGE_WIDTH_MAX = 10000000 };

struct workrange {
    const char *text;  /* the whole line, which must outlive the reading */
    size_t start, end; /* of the range in it */
    uint64_t next, last;
    bool has_given;
};

/* Returns 1 if the text has a range, 0 if it has none, and -1 if that is a bad one. */
int workrange_open(struct workrange *range, const char *text, struct error *err);

/* Returns 1 with the line for the next prime, 0 at the end, and -1 if it makes no valid line. */
int workrange_next(struct workrange *range, struct workline *line, struct error *err);
