#include <math.h>

#include "gpu/residue/transform/costs.h"

static double fp64_line_factor(const struct sweep_shape *sweep, bool rows)
{
    (void)rows;
    const unsigned core = sweep->radix[CORE];
    const double length = (double)line_length(sweep);
    /* Short lines save arithmetic, but their many small groups lose more than that. */
    const double shortness = pow(fmax(1, 1024 / length), 0.3);
    return core == 4 || core == 8 || (core == 16 && length > 3072) ? shortness : INFINITY;
}

/* The FP64 lines that timed best on an H100. Their costs are fitted to the times of 300 shapes from
 * 700K to 75M words, less what depends on the length alone. The shortest lines take less time than
 * a launch, so theirs are nominal. */
static const struct timed_line fp64_lines[] = {
    {{{4, 8, 1, 4}, 32, 16, 1}, 6.6, 6.0},    {{{8, 8, 1, 4}, 64, 8, 1}, 6.6, 6.0},
    {{{12, 8, 1, 4}, 96, 5, 1}, 7.2, 6.8},    {{{8, 16, 1, 4}, 128, 4, 1}, 6.9, 6.2},
    {{{10, 16, 1, 4}, 160, 3, 1}, 7.5, 7.2},  {{{6, 16, 1, 8}, 96, 5, 1}, 6.7, 6.9},
    {{{7, 16, 1, 8}, 128, 4, 1}, 6.4, 6.4},   {{{8, 15, 1, 8}, 128, 4, 1}, 0, 6.1},
    {{{8, 16, 1, 8}, 128, 4, 1}, 5.7, 5.9},   {{{10, 14, 1, 8}, 160, 3, 1}, 6.8, 6.4},
    {{{9, 16, 1, 8}, 160, 3, 1}, 6.4, 6.4},   {{{10, 15, 1, 8}, 160, 3, 1}, 0, 6.6},
    {{{10, 16, 1, 8}, 160, 3, 1}, 6.0, 6.1},  {{{11, 16, 1, 8}, 192, 2, 1}, 6.5, 6.6},
    {{{12, 14, 1, 8}, 192, 2, 1}, 6.9, 7.0},  {{{12, 16, 1, 8}, 192, 2, 1}, 6.0, 6.3},
    {{{14, 14, 1, 8}, 224, 2, 1}, 6.1, 6.5},  {{{14, 16, 1, 8}, 224, 2, 1}, 5.8, 6.0},
    {{{15, 16, 1, 8}, 256, 2, 1}, 5.6, 5.8},  {{{16, 16, 1, 8}, 256, 2, 1}, 5.2, 5.6},
    {{{15, 18, 1, 8}, 160, 2, 1}, 7.1, 6.4},  {{{14, 20, 1, 8}, 160, 2, 1}, 7.1, 6.6},
    {{{18, 16, 1, 8}, 160, 2, 1}, 6.3, 6.1},  {{{20, 16, 1, 8}, 160, 2, 1}, 6.8, 6.4},
    {{{21, 16, 1, 8}, 128, 2, 1}, 7.1, 6.9},  {{{22, 16, 1, 8}, 128, 2, 1}, 7.1, 6.9},
    {{{12, 16, 1, 16}, 128, 2, 1}, 7.8, 8.6}, {{{10, 20, 1, 16}, 128, 2, 1}, 8.1, 8.9},
    {{{14, 16, 1, 16}, 224, 1, 1}, 6.7, 7.1}, {{{15, 16, 1, 16}, 256, 1, 1}, 6.4, 6.8},
    {{{16, 16, 1, 16}, 256, 1, 1}, 5.9, 6.2}, {{{18, 16, 1, 16}, 256, 1, 1}, 7.1, 6.8},
    {{{20, 16, 1, 16}, 256, 1, 1}, 6.9, 6.9}, {{{21, 16, 1, 16}, 256, 1, 1}, 6.7, 6.8},
    {{{22, 16, 1, 16}, 256, 1, 1}, 6.8, 6.7}, {{{24, 16, 1, 16}, 256, 1, 1}, 7.7, 7.9},
    {{{20, 20, 1, 16}, 224, 1, 1}, 8.2, 8.6}, {{{16, 16, 1, 8}, 128, 2, 2}, 7.4, 7.2},
    {{{8, 8, 8, 4}, 256, 2, 2}, 8.5, 7.8},    {{{0}}},
};

const struct field_costs fp64_costs = {
    .line_factor = fp64_line_factor,
    .outer = 130,
    .imbalance = 0.1,
    .shortest_strand = 9,
    .derives = true,
    .timed_lines = fp64_lines,
};
