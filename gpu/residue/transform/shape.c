#include "gpu/residue/transform/shape.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

enum { MAX_NUMBER = 4096 };

static struct shape_name sweep_name(const struct sweep_shape *sweep)
{
    struct shape_name name;
    snprintf(name.text, sizeof name.text, "%u.%u.%u.%u,%ux%u,%u,%u,%u", sweep->radix[FIRST],
             sweep->radix[SECOND], sweep->radix[THIRD], sweep->radix[CORE], sweep->threads,
             sweep->residents, sweep->kept, sweep->derive, sweep->ahead);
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
    for (enum stage stage = FIRST; stage < STAGES; stage++)
        if (radix[stage] < (stage == THIRD ? 1 : 2) || radix[stage] > MAX_LINE_RADIX)
            return false;
    return !rows || (radix[CORE] % 4 == 0 && radix[SECOND] % 2 == 0);
}

bool shape_has_roots(const struct shape *shape)
{
    const uint64_t orders = shape->field->odd_orders, rest = shape_width(shape) * shape->outer;
    return !orders || ((rest & (rest - 1)) == 0 &&
                       orders % line_real_factor(shape->field, &shape->columns) == 0);
}

bool shape_parse(const char *text, struct shape *shape)
{
    *shape = (struct shape){0};
    const char *at = strchrnul(text, '/');
    for (size_t i = 0; i < FIELDS; i++)
        if (strncmp(text, fields[i]->name, (size_t)(at - text)) == 0)
            shape->field = fields[i];

    unsigned numbers[24] = {0};
    for (size_t i = 0; i < COUNT_OF(numbers) && *at; i++) {
        char *end = NULL;
        numbers[i] = (unsigned)(strtoul(at + 1, &end, 10) % MAX_NUMBER);
        at = end;
    }
    const unsigned *n = numbers;
    for (int i = 0; i < 2; i++, n += 9)
        *(i ? &shape->columns : &shape->rows) =
            (struct sweep_shape){{n[0], n[1], n[2], n[3]}, n[4], n[5], n[6], n[7], n[8]};
    shape->outer = n[0], shape->strands = n[1], shape->ptx = n[2], shape->specialise = n[3];
    shape->overlap = n[4], shape->spares_l1 = n[5];

    /* Spelling it again catches any slip in the text. */
    return shape->field && strcmp(shape_name(shape).text, text) == 0 &&
           sweep_is_valid(&shape->rows, true) && sweep_is_valid(&shape->columns, false) &&
           shape->rows.threads && shape->rows.residents && shape->columns.threads &&
           shape->columns.residents && shape->outer && shape->outer <= MAX_RADIX &&
           shape->strands && shape_height(shape) / 2 % shape->strands == 0 &&
           shape_has_roots(shape) && (!shape->overlap || shape_can_overlap(shape));
}

/* As kernels/line.cl lays it out. */
uint64_t sweep_tile_memory(const struct field *field, const struct sweep_shape *sweep)
{
    const uint64_t core = sweep->radix[CORE], places = line_places(sweep);
    const uint64_t line = (core * ((places + 6) / 8 * 8 + 1) + 3) / 8 * 8 + 4;
    return 2 * line * field->point_size;
}

/* The rows' weights take less than the columns' twists. */
uint64_t sweep_local_memory(const struct field *field, const struct sweep_shape *sweep)
{
    const unsigned *radix = sweep->radix;
    const uint64_t places = line_places(sweep);
    const uint64_t twiddles =
        (uint64_t)radix[FIRST] * radix[SECOND] + (radix[THIRD] > 1 ? places : 0);
    const uint64_t twists = (uint64_t)radix[FIRST] + radix[SECOND] + radix[THIRD] + radix[CORE];
    const uint64_t duals = (line_needs_duals(field, sweep) ? twiddles : 0) +
                           (line_real_factor(field, sweep) > 1 ? twists : 0);
    return sweep_tile_memory(field, sweep) + (twiddles + twists + duals) * field->point_size;
}
