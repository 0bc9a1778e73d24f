#include "gpu/residue/transform/tables.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

static struct table table_new(size_t count, size_t size)
{
    return (struct table){memory_new(count, size), 0};
}

static void *append(struct table *table, size_t size)
{
    table->size += size;
    return table->data + table->size - size;
}

/* A stage may take any root of its twiddles' power, which only shifts its outputs round. This is
 * the one whose order has no real factor. */
static uint64_t unreal_power(const struct shape *shape, uint64_t k, uint64_t n)
{
    const uint64_t factor = line_real_factor(shape->field, &shape->columns);
    if (n % factor == 0)
        while (k % factor != 0)
            k += n / factor;
    return k;
}

static void append_twist(struct table *table, const struct shape *shape, uint64_t k, uint64_t n)
{
    shape->field->root(append(table, shape->field->point_size), unreal_power(shape, k, n), n);
}

/* A line's own twiddles can do the same only if its core holds the whole real factor. */
static void append_root(struct table *table, const struct shape *shape, uint64_t k, uint64_t n)
{
    if (line_needs_duals(shape->field, &shape->columns))
        shape->field->root(append(table, shape->field->point_size), k, n);
    else
        append_twist(table, shape, k, n);
}

/* Follows a table of the columns with its duals. The first `scaled` of each `period` entries also
 * divide by the real factor, which no weight of such a field can. */
static struct table with_duals(struct table table, const struct shape *shape, size_t scaled,
                               size_t period)
{
    const uint64_t factor = line_real_factor(shape->field, &shape->columns);
    const size_t size = shape->field->point_size, count = table.size / size;
    struct table both = table_new(2 * count, size);
    memcpy(append(&both, table.size), table.data, table.size);
    for (size_t i = 0; i < count; i++)
        shape->field->dual(append(&both, size), table.data + i * size,
                           i % period < scaled ? factor : 1);
    free(table.data);
    return both;
}

/* The frequency of a block that the stages before `stage` have made: its digits, reversed. */
static uint64_t frequency(const struct sweep_shape *sweep, enum stage stage, uint64_t block)
{
    uint64_t reversed = 0;
    for (int s = (int)stage - 1; s >= 0; block /= sweep->radix[s--])
        reversed = reversed * sweep->radix[s] + block % sweep->radix[s];
    return reversed;
}

/* From one input of a stage's butterfly to the next. */
static uint64_t span(const struct sweep_shape *sweep, enum stage stage)
{
    uint64_t product = 1;
    for (int s = (int)stage + 1; s < STAGES; s++)
        product *= sweep->radix[s];
    return product;
}

struct table table_of_roots(const struct shape *shape, const struct sweep_shape *sweep)
{
    const uint64_t length = line_length(sweep), places = line_places(sweep);
    struct table table = table_new(length + 2 * places, shape->field->point_size);
    for (enum stage stage = SECOND; stage < CORE; stage++) {
        const uint64_t radix = sweep->radix[stage], step = span(sweep, stage);
        for (uint64_t at = 0; radix > 1 && at < length / step; at++) {
            /* In the rows, the second stage's upper inputs stand for negative positions. */
            const bool folded =
                sweep == &shape->rows && stage == SECOND && 2 * (at % radix) >= radix;
            const uint64_t position = length + at % radix * step - (folded ? radix * step : 0);
            append_root(&table, shape, frequency(sweep, stage, at / radix) * position, length);
        }
    }
    for (uint64_t at = 0; at < length; at++)
        append_root(&table, shape, frequency(sweep, CORE, at % places) * (at / places), length);
    if (!line_needs_duals(shape->field, sweep))
        return table;
    return with_duals(table, shape, (size_t)sweep->radix[FIRST] * sweep->radix[SECOND], SIZE_MAX);
}

/* The first column of a pair; kernels/rows.cl and find_column() in columns.cl set the order. */
static uint64_t column_of(const struct shape *shape, uint64_t pair)
{
    const uint64_t classes = span(&shape->rows, FIRST) / 2, piece = pair % classes;
    if (piece == 0)
        return pair;
    return pair / classes * 2 * classes + ((piece & ~3u) | (piece & 1) << 1 | (piece & 2) >> 1);
}

/* A tile's first frequency. With bands it is the one in its column that is a multiple of them. */
static uint64_t tile_frequency(const struct shape *shape, uint64_t tile)
{
    const uint64_t width = shape_width(shape), pairs = width / 2 + 1;
    uint64_t k = column_of(shape, tile % pairs) + tile / pairs * width;
    while (k % shape_bands(shape) != 0)
        k += width;
    return k;
}

struct table table_of_twists(const struct shape *shape)
{
    const struct sweep_shape *sweep = &shape->columns;
    const uint64_t width = shape_width(shape), pairs = width / 2 + 1,
                   points = shape_length(shape) / 2;
    uint64_t digits = 0;
    for (enum stage stage = FIRST; stage < STAGES; stage++)
        digits += sweep->radix[stage];

    struct table table = table_new(pairs * shape->outer * digits, shape->field->point_size);
    for (uint64_t tile = 0; tile < pairs * shape->outer; tile++) {
        const uint64_t k = tile_frequency(shape, tile);
        for (enum stage stage = FIRST; stage < STAGES; stage++)
            for (uint64_t i = 0; i < sweep->radix[stage]; i++)
                append_twist(&table, shape, k * i * span(sweep, stage), points);
    }
    if (!line_scales_first(shape->field, sweep))
        return table;
    return with_duals(table, shape, sweep->radix[FIRST], digits);
}

struct table table_of_outer_twists(const struct shape *shape)
{
    const uint64_t width = shape_width(shape), pairs = width / 2 + 1;
    struct table table = table_new(pairs * shape->outer, shape->field->point_size);
    for (uint64_t at = 0; at < pairs * shape->outer; at++)
        append_twist(&table, shape, column_of(shape, at % pairs) * (at / pairs),
                     width * shape->outer);
    return table;
}

/* The columns by which a row is shifted round; see kernels/rows.cl. */
static uint64_t row_shift(const struct shape *shape, uint64_t row)
{
    const uint64_t band = row / (shape_height(shape) / shape_bands(shape));
    return band * shape_band_shift(shape) % shape_width(shape);
}

/* The word that a row has first, in column 0. */
static uint64_t first_word(const struct shape *shape, uint64_t row)
{
    const uint64_t width = shape_width(shape), column = (width - row_shift(shape, row)) % width;
    return 2 * (row + shape_height(shape) * column);
}

struct table table_of_row_weights(const struct shape *shape, struct layout layout)
{
    /* A cluster's four words, and the first of the next, where its carry goes. */
    const struct field *field = shape->field;
    const uint64_t count = shape_height(shape) / 2 * 5;
    struct table table = table_new(count, field->weight_size);
    for (uint64_t at = 0; at < count; at++) {
        const uint64_t first = first_word(shape, at / 5 * 2), word = first + at % 5;
        field->weight(append(&table, field->weight_size), layout, word,
                      (unsigned)(word_start(layout, word) - word_start(layout, first)), NO_GAIN);
    }
    return table;
}

/* The row sweep transforms forwards both ways, so its output at a frequency is column -frequency.
 */
static void append_column_weight(struct table *table, const struct shape *shape,
                                 struct layout layout, uint64_t frequency, struct gain gain)
{
    const uint64_t width = shape_width(shape), column = (width - frequency) % width;
    shape->field->weight(append(table, shape->field->weight_size), layout,
                         2 * shape_height(shape) * column, 0, gain);
}

struct table table_of_place_weights(const struct shape *shape, struct layout layout,
                                    struct gain gain)
{
    const uint64_t places = line_places(&shape->rows);
    struct table table = table_new(places, shape->field->weight_size);
    for (uint64_t place = 0; place < places; place++)
        append_column_weight(&table, shape, layout, frequency(&shape->rows, CORE, place), gain);
    return table;
}

struct table table_of_step_weights(const struct shape *shape, struct layout layout)
{
    const uint64_t steps = shape->rows.radix[CORE];
    struct table table = table_new(steps, shape->field->weight_size);
    for (uint64_t j = 0; j < steps; j++)
        append_column_weight(&table, shape, layout, shape_width(shape) / steps * j, NO_GAIN);
    return table;
}

struct word_site find_word(const struct shape *shape, uint64_t word)
{
    const uint64_t width = shape_width(shape), height = shape_height(shape),
                   row = word / 2 % height;
    const uint64_t column = (word / 2 / height + row_shift(shape, row)) % width;
    uint64_t rest = (width - column) % width, place = 0;
    for (enum stage stage = FIRST; stage < CORE; rest /= shape->rows.radix[stage++])
        place = place * shape->rows.radix[stage] + rest % shape->rows.radix[stage];
    return (struct word_site){(uint32_t)(row / 2), (uint32_t)place,
                              (uint32_t)(4 * rest + word % 4)};
}

/* A core butterfly's root is its twiddle for input 1, times a power of the core's own root. */
struct table table_of_pair_roots(const struct shape *shape)
{
    const struct sweep_shape *sweep = &shape->columns;
    const uint64_t places = line_places(sweep);
    const uint64_t points = shape_length(shape) / 2, core = sweep->radix[CORE];
    const struct field *field = shape->field;
    struct table table = table_new(places + shape_column_tiles(shape) * core, field->point_size);
    for (uint64_t place = 0; place < places; place++)
        append_root(&table, shape, frequency(sweep, CORE, place), line_length(sweep));
    for (uint64_t tile = 0; tile < shape_column_tiles(shape); tile++) {
        const uint64_t k = tile_frequency(shape, tile);
        for (uint64_t j = 0; j < core; j++)
            field->root(append(&table, field->point_size),
                        unreal_power(shape, k, points) + j * (points / core), points);
    }
    return table;
}
