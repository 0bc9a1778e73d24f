#include <math.h>

#include "gpu/residue/transform/costs.h"

/* Odd radices cost more than in FP64, though less so with bands. A kernel of over about 7,300
 * instructions tends to spill, and on an H100 took from 10% to 80% longer. */
static double integer_line_factor(const struct sweep_shape *sweep, bool rows)
{
    double instructions = 0;
    for (enum stage stage = FIRST; stage < STAGES; stage++) {
        const unsigned radix = sweep->radix[stage];
        if (radix == 1)
            continue;
        double each = 125;
        if (stage == CORE)
            each = rows ? 360 : 780;
        if (radix % 5 == 0 || radix % 7 == 0)
            each *= 1.25;
        instructions += radix * each;
    }
    if (sweep->radix[CORE] > 8)
        return INFINITY;
    const uint64_t factor = line_real_factor(&integer_field, sweep);
    const bool has_bands = sweep->radix[FIRST] % factor == 0;
    const double odd = 1 + (has_bands ? 0.06 : 0.1) * log2((double)factor);
    return odd * (instructions < 7300 ? 2.4 : 4);
}

/* The lines that timed best on an H100, and the best that take less room. */
static const struct timed_line integer_lines[] = {
    {{{8, 8, 1, 8}, 64, 8, 1}, 13.2, 0},   {{{8, 8, 4, 4}, 256, 4, 1}, 14.2, 0},
    {{{8, 8, 4, 8}, 256, 2, 1}, 15.4, 0},  {{{8, 8, 8, 8}, 512, 1, 1}, 18.4, 0},
    {{{8, 8, 4, 3}, 192, 4, 1}, 0, 19.3},  {{{8, 4, 8, 4}, 128, 4, 1}, 0, 16.4},
    {{{8, 6, 6, 4}, 288, 2, 1}, 0, 23.2},  {{{8, 8, 5, 4}, 320, 2, 1}, 0, 22.3},
    {{{8, 6, 8, 4}, 384, 2, 1}, 0, 19.7},  {{{8, 8, 6, 4}, 128, 4, 1}, 0, 20.2},
    {{{8, 8, 6, 4}, 192, 3, 2}, 0, 23.0},  {{{8, 7, 8, 4}, 256, 2, 1}, 0, 25.0},
    {{{8, 8, 8, 4}, 256, 2, 1}, 0, 18.4},  {{{8, 8, 8, 4}, 256, 2, 2}, 16.9, 18.8},
    {{{12, 6, 8, 4}, 384, 2, 1}, 0, 22.1}, {{{8, 8, 8, 5}, 256, 2, 1}, 0, 21.9},
    {{{8, 8, 8, 6}, 256, 2, 1}, 0, 22.3},  {{{0}}},
};

const struct field_costs integer_costs = {
    .line_factor = integer_line_factor,
    .outer = 330,
    .imbalance = 0.8,
    .shortest_strand = 32,
    .timed_lines = integer_lines,
};

static double fp32_line_factor(const struct sweep_shape *sweep, bool rows)
{
    return 1.25 * integer_line_factor(sweep, rows);
}

static const struct timed_line fp32_lines[] = {
    {{{8, 4, 4, 4}, 128, 4, 1}, 17.8, 0},
    {{{8, 4, 8, 4}, 256, 2, 1}, 18.7, 22.2},
    {{{8, 4, 8, 4}, 256, 2, 2}, 21.6, 0},
    {{{8, 8, 8, 4}, 256, 2, 1}, 21.2, 22.0},
    {{{8, 8, 8, 4}, 256, 2, 2}, 23.6, 23.3},
    {{{8, 8, 8, 8}, 512, 1, 1}, 27.5, 36.5},
    {{{8, 8, 4, 3}, 128, 4, 1}, 0, 26.5},
    {{{8, 4, 7, 4}, 256, 3, 1}, 0, 29.0},
    {{{8, 6, 6, 4}, 128, 4, 1}, 0, 28.5},
    {{{5, 8, 8, 4}, 256, 2, 1}, 0, 26.2},
    {{{6, 8, 8, 4}, 256, 2, 1}, 0, 23.4},
    {{{8, 6, 8, 4}, 192, 3, 2}, 0, 31.0},
    {{{7, 8, 8, 4}, 256, 2, 1}, 0, 25.3},
    {{{8, 7, 8, 4}, 256, 2, 2}, 0, 29.5},
    {{{12, 6, 8, 4}, 256, 2, 1}, 0, 25.6},
    {{{12, 6, 8, 4}, 384, 2, 2}, 0, 28.9},
    {{{12, 6, 8, 4}, 256, 2, 2}, 0, 31.0},
    {{{8, 8, 8, 5}, 256, 2, 1}, 0, 26.4},
    {{{8, 10, 8, 4}, 256, 2, 2}, 0, 29.8},
    {{{8, 12, 8, 4}, 256, 2, 2}, 0, 26.5},
    {{{0}}},
};

const struct field_costs fp32_costs = {
    .line_factor = fp32_line_factor,
    .outer = 400,
    .imbalance = 0.8,
    .shortest_strand = 32,
    .timed_lines = fp32_lines,
};

static double m31_line_factor(const struct sweep_shape *sweep, bool rows)
{
    return 1.5 * integer_line_factor(sweep, rows);
}

static const struct timed_line m31_lines[] = {
    {{{8, 4, 4, 4}, 128, 4, 1}, 21.6, 0},    {{{8, 4, 8, 4}, 256, 2, 1}, 22.0, 26.8},
    {{{8, 4, 8, 4}, 256, 2, 2}, 26.0, 0},    {{{8, 8, 8, 4}, 256, 2, 1}, 24.6, 26.5},
    {{{8, 8, 8, 4}, 256, 2, 2}, 28.0, 27.6}, {{{8, 8, 8, 8}, 512, 1, 1}, 31.0, 40.0},
    {{{6, 8, 8, 4}, 256, 2, 1}, 0, 28.2},    {{{7, 8, 8, 4}, 256, 2, 1}, 0, 32.0},
    {{{9, 8, 8, 4}, 256, 2, 1}, 0, 30.5},    {{{0}}},
};

const struct field_costs m31_costs = {
    .line_factor = m31_line_factor,
    .outer = 450,
    .imbalance = 0.8,
    .shortest_strand = 32,
    .timed_lines = m31_lines,
};

static double triple_line_factor(const struct sweep_shape *sweep, bool rows)
{
    return 1.7 * integer_line_factor(sweep, rows);
}

static const struct timed_line triple_lines[] = {
    {{{8, 4, 4, 4}, 128, 4, 1}, 25.2, 0},  {{{8, 4, 8, 4}, 256, 2, 1}, 25.5, 0},
    {{{8, 4, 8, 4}, 256, 2, 2}, 34.0, 0},  {{{8, 8, 8, 4}, 256, 1, 1}, 34.0, 0},
    {{{8, 4, 8, 4}, 128, 4, 1}, 0, 29.2},  {{{6, 8, 8, 4}, 128, 3, 1}, 0, 30.2},
    {{{6, 8, 8, 4}, 256, 2, 1}, 0, 32.0},  {{{6, 8, 8, 4}, 192, 3, 2}, 0, 35.5},
    {{{7, 8, 8, 4}, 256, 2, 1}, 0, 35.5},  {{{8, 8, 8, 4}, 256, 2, 1}, 0, 30.5},
    {{{8, 8, 8, 4}, 256, 2, 2}, 0, 31.5},  {{{9, 8, 8, 4}, 256, 2, 1}, 0, 36.0},
    {{{12, 8, 8, 4}, 256, 2, 2}, 0, 35.0}, {{{0}}},
};

const struct field_costs triple_costs = {
    .line_factor = triple_line_factor,
    .outer = 550,
    .imbalance = 0.8,
    .shortest_strand = 32,
    .timed_lines = triple_lines,
};
