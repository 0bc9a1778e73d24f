#include "gpu/residue/transform/shape.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_NUMBER = 4096 };

static struct shape_name sweep_name(const struct sweep_shape *sweep)
{
    char rounds[16] = "";
    if (sweep->rounds > 1)
        snprintf(rounds, sizeof rounds, "r%u", sweep->rounds);
    struct shape_name name;
    snprintf(name.text, sizeof name.text, "%u.%u.%u.%u,%ux%u%s,%u,%u,%u", sweep->radix[FIRST],
             sweep->radix[SECOND], sweep->radix[THIRD], sweep->radix[CORE], sweep->threads,
             sweep->residents, rounds, sweep->kept, sweep->derive, sweep->ahead);
    return name;
}

struct shape_name shape_name(const struct shape *shape)
{
    struct shape_name name;
    snprintf(name.text, sizeof name.text, "%s/%s/%s/%u,%u,%u,%u,%u,%u", shape->field->name,
             sweep_name(&shape->rows).text, sweep_name(&shape->columns).text, shape->outer,
             shape->strands, shape->ptx, shape->specialise, shape->overlap, shape->spares_l1);
    return name;
}

bool shape_equal(const struct shape *a, const struct shape *b)
{
    return strcmp(shape_name(a).text, shape_name(b).text) == 0;
}

bool sweep_is_valid(const struct sweep_shape *sweep, bool rows)
{
    const unsigned *radix = sweep->radix;
    for (enum stage stage = FIRST; stage < STAGES; stage++) {
        const unsigned least = stage == THIRD ? 1 : 2;
        if (radix[stage] < least || radix[stage] > MAX_LINE_RADIX)
            return false;
    }
    if (sweep->rounds == 0 || radix[FIRST] % sweep->rounds != 0)
        return false;
    if (rows)
        return radix[CORE] % 4 == 0 && radix[SECOND] % 2 == 0;
    /* The columns' first stage takes whole pairs of rows. */
    return line_length(sweep) / radix[FIRST] % 2 == 0;
}

bool shape_has_roots(const struct shape *shape)
{
    const uint64_t orders = shape->field->odd_orders, rest = shape_width(shape) * shape->outer;
    if (!orders)
        return true;
    const bool is_power_of_two = (rest & (rest - 1)) == 0;
    return is_power_of_two && orders % line_real_factor(shape->field, &shape->columns) == 0;
}

uint64_t shape_bands(const struct shape *shape)
{
    const struct sweep_shape *columns = &shape->columns;
    if (shape->outer > 1)
        return 1;
    if (shape->field->odd_orders) {
        const uint64_t factor = line_real_factor(shape->field, columns);
        const bool holds_it = columns->radix[FIRST] % factor == 0;
        return holds_it && line_needs_duals(shape->field, columns) ? factor : 1;
    }
    uint64_t bands = columns->radix[FIRST];
    for (uint64_t factor = 2; factor <= bands; factor++)
        while (bands % factor == 0 && shape_width(shape) % factor == 0)
            bands /= factor;
    return bands;
}

uint64_t shape_band_shift(const struct shape *shape)
{
    uint64_t product = 1;
    while (product % shape_bands(shape) != 0)
        product += shape_width(shape);
    return product / shape_bands(shape);
}

/* Skips one separator, and reads the number after it. */
static unsigned next_number(const char **at)
{
    if (!**at)
        return 0;
    char *end = NULL;
    const unsigned long number = strtoul(*at + 1, &end, 10);
    *at = end;
    return (unsigned)(number % MAX_NUMBER);
}

static void parse_sweep(const char **at, struct sweep_shape *sweep)
{
    for (enum stage stage = FIRST; stage < STAGES; stage++)
        sweep->radix[stage] = next_number(at);
    sweep->threads = next_number(at);
    sweep->residents = next_number(at);
    sweep->rounds = **at == 'r' ? next_number(at) : 1;
    sweep->kept = next_number(at);
    sweep->derive = next_number(at);
    sweep->ahead = next_number(at);
}

static bool sweep_can_run(const struct sweep_shape *sweep, bool rows)
{
    return sweep_is_valid(sweep, rows) && sweep->threads && sweep->residents;
}

static bool shape_can_run(const struct shape *shape)
{
    if (!sweep_can_run(&shape->rows, true) || !sweep_can_run(&shape->columns, false))
        return false;
    if (shape->outer == 0 || shape->outer > MAX_RADIX || !shape_has_roots(shape))
        return false;
    if (shape->strands == 0 || shape_height(shape) / 2 % shape->strands != 0)
        return false;
    if (shape->overlap == OVERLAP_STAMPS)
        return shape_can_stamp(shape);
    return shape->overlap <= OVERLAP_EARLY_START;
}

bool shape_parse(const char *text, struct shape *shape)
{
    *shape = (struct shape){0};
    const char *at = strchrnul(text, '/');
    char *field = strndup(text, (size_t)(at - text));
    shape->field = field_named(field);
    free(field);
    parse_sweep(&at, &shape->rows);
    parse_sweep(&at, &shape->columns);
    shape->outer = next_number(&at);
    shape->strands = next_number(&at);
    shape->ptx = next_number(&at);
    shape->specialise = next_number(&at);
    shape->overlap = next_number(&at);
    shape->spares_l1 = next_number(&at);

    /* Spelling it again catches any slip in the text. */
    return shape->field && strcmp(shape_name(shape).text, text) == 0 && shape_can_run(shape);
}

/* As kernels/line.cl lays it out. */
uint64_t sweep_tile_memory(const struct field *field, const struct sweep_shape *sweep, bool rows)
{
    const uint64_t core = sweep->radix[CORE], places = line_places(sweep) / sweep->rounds;
    const uint64_t line = (core * ((places + 6) / 8 * 8 + 1) + 3) / 8 * 8 + 4;
    return 2 * line * slot_size(field, rows);
}

/* It counts the columns' twists for the rows too, which have none. */
uint64_t sweep_local_memory(const struct field *field, const struct sweep_shape *sweep, bool rows)
{
    const unsigned *radix = sweep->radix;
    uint64_t twiddles = (uint64_t)radix[FIRST] * radix[SECOND];
    if (radix[THIRD] > 1)
        twiddles += line_places(sweep);
    if (line_needs_duals(field, sweep))
        twiddles *= 2;
    uint64_t twists = (uint64_t)radix[FIRST] + radix[SECOND] + radix[THIRD] + radix[CORE];
    if (line_scales_first(field, sweep))
        twists *= 2;
    const uint64_t tables = (twiddles / sweep->rounds + twists) * slot_size(field, rows);
    return sweep_tile_memory(field, sweep, rows) + tables + SMALL_TABLES;
}

uint64_t shape_local_memory(const struct shape *shape, const struct sweep_shape *sweep)
{
    const bool rows = sweep == &shape->rows;
    if (rows && shape->spares_l1)
        return sweep_tile_memory(shape->field, sweep, rows) + SMALL_TABLES;
    return sweep_local_memory(shape->field, sweep, rows);
}
