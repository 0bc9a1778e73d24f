/* overlap.h: what the kinds' rules of coverage have in common. */
#pragma once

#include "protocol/coverage.h"

bool overlap_share_assignment(const struct workline *a, const struct workline *b);

/* Known factors may come in any order, and two may be given as their product. */
bool overlap_share_cofactor(const struct workline *a, const struct workline *b);

/* Whether `other` is the same test of the same number, and a double check if the line needs one. */
bool overlap_repeats_test(const struct workline *other, const struct workline *line);

/* The `subtract` of a kind for which only the same assignment is the same work. */
enum coverage overlap_subtract_assignment(struct remainder *left, const struct workline *other);
