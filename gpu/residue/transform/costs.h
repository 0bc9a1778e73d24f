/* costs.h: what the planner knows of each field's speed. */
#pragma once

#include "gpu/residue/transform/shape.h"

/* A line's measured cost as rows and as columns (0 where it is not to serve), in microseconds of an
 * H100 for 2^20 words. */
struct timed_line {
    struct sweep_shape sweep;
    float rows, columns;
};

struct field_costs {
    /* A line's cost, as a multiple of the planner's model; infinite if it is of no use. */
    double (*line_factor)(const struct sweep_shape *sweep, bool rows);
    double outer;     /* of the outer passes, a point, in the model's units */
    double imbalance; /* 1 if a sweep takes as long as its busiest compute unit would alone */
    unsigned shortest_strand; /* the fewest pairs of rows for which a scout pays */
    bool derives;             /* a product of two twiddles is cheaper than reading a third */
    const struct timed_line *timed_lines; /* lines known to be fast, ending in zeros */
    const struct timed_line *batch_lines; /* more, for launches of several members; may be NULL */
};

extern const struct field_costs fp64_costs, integer_costs, fp32_costs, m31_costs, triple_costs;
