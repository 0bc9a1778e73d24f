/* kind_pm1.h: what covers P-1, which the line of a test may ask for too. */
#pragma once

#include "protocol/coverage.h"

/* Whether both lines run P-1, and that of `other` does all that the line's would. */
bool pm1_covers(const struct workline *other, const struct workline *line);

/* Takes the P-1 off the line of a test, if `other` covers it. */
enum coverage pm1_subtract_from_test(struct remainder *left, const struct workline *other);
