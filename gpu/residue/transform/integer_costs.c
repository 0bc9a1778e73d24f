#include <math.h>

#include "gpu/residue/transform/costs.h"

/* Odd radices cost more than in FP64. So do lines whose kernel would pass about 7,300 instructions:
 * those tend to spill, and on an H100 took from 10% to 80% longer. */
static double integer_line_factor(const struct sweep_shape *sweep, bool rows)
{
    double instructions = 0;
    for (enum stage stage = FIRST; stage < STAGES; stage++) {
        const unsigned radix = sweep->radix[stage];
        const double each = stage != CORE ? 125 : rows ? 360 : 780;
        instructions += radix > 1 ? radix * each * (radix % 5 && radix % 7 ? 1 : 1.25) : 0;
    }
    const double odd = 1 + 0.1 * log2((double)line_real_factor(&integer_field, sweep));
    return sweep->radix[CORE] > 8 ? INFINITY : odd * (instructions < 7300 ? 2.4 : 4);
}

/* The lines that timed best on an H100. */
static const struct timed_line integer_lines[] = {
    {{{8, 8, 1, 8}, 64, 8, 1}, 13.2, 0},  {{{8, 8, 4, 4}, 256, 4, 1}, 14.2, 0},
    {{{8, 8, 4, 8}, 256, 2, 1}, 15.4, 0}, {{{8, 8, 8, 8}, 512, 1, 1}, 18.4, 0},
    {{{8, 8, 4, 3}, 192, 4, 1}, 0, 19.3}, {{{8, 4, 8, 4}, 128, 4, 1}, 0, 16.4},
    {{{8, 6, 6, 4}, 288, 2, 1}, 0, 23.2}, {{{8, 8, 5, 4}, 320, 2, 1}, 0, 22.3},
    {{{8, 8, 6, 4}, 384, 2, 1}, 0, 19.1}, {{{8, 8, 4, 7}, 256, 2, 1}, 0, 24.9},
    {{{8, 8, 8, 4}, 256, 2, 1}, 0, 18.4}, {{{0}}},
};

const struct field_costs integer_costs = {
    .line_factor = integer_line_factor,
    .outer = 330,
    .imbalance = 0.8,
    .shortest_strand = 32,
    .timed_lines = integer_lines,
};

static const struct timed_line hybrid_lines[] = {{{{0}}}};

const struct field_costs hybrid_costs = {
    .line_factor = integer_line_factor,
    .outer = 400,
    .imbalance = 0.8,
    .shortest_strand = 32,
    .timed_lines = hybrid_lines,
};
