/* line_plan.h: the best way to transform a line of one length, by a model of its cost. */
#pragma once

#include "gpu/residue/transform/room.h"

/* Sets the sweep's radices, rounds, threads and residents. Returns its cost a point, or infinity if
 * there is room for no such line. */
double line_plan(const struct room *room, uint64_t length, bool rows, struct sweep_shape *best);
