#include "gpu/residue/transform/variant.h"

#include <math.h>
#include <sys/param.h>

#include "gpu/residue/transform/costs.h"

enum overlap variant_overlap(const struct device_info *device, const struct shape *shape)
{
    if (!shape->ptx || device->family->ptx < PTX_OVERLAP || !device->extended_local_memory)
        return OVERLAP_NONE;
    if (shape->outer > 1)
        return OVERLAP_NONE;
    return shape_can_stamp(shape) ? OVERLAP_STAMPS : OVERLAP_EARLY_START;
}

/* With stamps, a multiple of the columns' first radix is best: then most of their threads need
 * nothing from the last tiles of the rows. */
static unsigned strands_near(const struct shape *shape, double wanted)
{
    const uint64_t pairs = shape_height(shape) / 2;
    const unsigned step = shape->overlap == OVERLAP_STAMPS ? shape->columns.radix[FIRST] : 1;
    unsigned best = 1;
    for (unsigned strands = step; strands <= pairs / 2; strands += step)
        if (pairs % strands == 0 && fabs(log(strands / wanted)) < fabs(log(best / wanted)))
            best = strands;
    return best;
}

/* A tile's carries should be a third of a wave old, if the scouts for that are few enough. */
static double wanted_strands(const struct room *room, const struct shape *shape)
{
    const double units = room->device->compute_units, wave = units * shape->rows.residents;
    const double pairs = (double)shape_height(shape) / 2;
    if (!room->device->is_gpu)
        return units;
    if (pairs < wave)
        return 1;
    return fmin(0.3 * wave, pairs / room->field->costs->shortest_strand);
}

static bool has_cache_policies(const struct room *room)
{
    return room->ptx && room->device->family->ptx >= PTX_CACHE_POLICY;
}

/* What local memory leaves of a multiprocessor's 256 KiB is L1, and 132 KiB is one of its steps. */
static bool leaves_large_l1(const struct sweep_shape *sweep, uint64_t local_memory)
{
    return (local_memory + 1024) * sweep->residents <= 132 << 10;
}

static void guess_caching(const struct room *room, struct shape *shape)
{
    /* Data that every unit reads is held twice, so a little under half of L2 can be kept. */
    struct sweep_shape *rows = &shape->rows, *columns = &shape->columns;
    const double bytes = (double)shape_length(shape) / 2 * (double)room->field->point_size;
    const double share = fmin(1, 0.445 * (double)room->device->cache / bytes);
    rows->kept = (unsigned)lround(share * rows->radix[FIRST]);
    columns->kept = (unsigned)lround(share * columns->radix[FIRST]);
    if (share >= 0.55)
        return;

    /* Integer sweeps are slow enough that memory keeps up, and they lose by all this. */
    if (!room->field->needs_fp64) {
        rows->kept = columns->kept = 0;
        return;
    }

    /* The rest is best asked for just before it is loaded, or L2 would lose what it keeps. */
    const unsigned units = room->device->compute_units, wave = units * columns->residents;
    if (rows->residents == 1)
        rows->ahead = units / 4;
    if (shape->outer == 1)
        columns->ahead = columns->residents == 1 ? wave / 3 : wave * 2 / 3;

    /* Each load in flight takes a line of L1, and a column's loads use only half of each. */
    shape->spares_l1 = shape->overlap == OVERLAP_STAMPS &&
                       leaves_large_l1(columns, sweep_local_memory(room->field, columns, false)) &&
                       leaves_large_l1(rows, sweep_tile_memory(room->field, rows, true)) &&
                       !leaves_large_l1(rows, sweep_local_memory(room->field, rows, true));
}

static void fit_row_tables(const struct room *room, struct shape *shape)
{
    if (room_residents_with_tables(room, &shape->rows, true) < shape->rows.residents)
        shape->spares_l1 = true;
}

void variant_guess(const struct room *room, struct shape *shape)
{
    shape->rows.derive = shape->columns.derive = room->field->costs->derives;
    shape->ptx = room->ptx;
    shape->specialise = room->device->is_gpu;
    shape->overlap = variant_overlap(room->device, shape);
    shape->strands = strands_near(shape, wanted_strands(room, shape));
    if (has_cache_policies(room))
        guess_caching(room, shape);
    fit_row_tables(room, shape);
}

/* From one lap of the core stage to two, or back. */
static bool change_threads(const struct room *room, struct sweep_shape *sweep, bool rows)
{
    unsigned wanted = (unsigned)line_places(sweep) / sweep->rounds;
    if (sweep->threads >= wanted)
        wanted = howmany(wanted, 2);
    sweep->threads = roundup(wanted, room->device->family->wave);
    sweep->residents = room_residents(room, sweep, rows);
    return sweep->residents > 0;
}

static bool change_kept(const struct room *room, struct shape *shape, int step)
{
    shape->rows.kept += (unsigned)step;
    shape->columns.kept += (unsigned)step;
    return has_cache_policies(room) && shape->rows.kept <= shape->rows.radix[FIRST] &&
           shape->columns.kept <= shape->columns.radix[FIRST];
}

enum change {
    COLUMN_THREADS,
    ROW_THREADS,
    MORE_STRANDS,
    FEWER_STRANDS,
    MORE_KEPT,
    FEWER_KEPT,
    NOTHING_AHEAD,
};

int variant_next(struct shape *shape, const struct device_info *device, unsigned n)
{
    const struct room room = room_of(device, shape->field, !shape->ptx);
    const struct shape before = *shape;
    bool fits = true;
    switch (n) {
    case COLUMN_THREADS:
        fits = change_threads(&room, &shape->columns, false);
        break;
    case ROW_THREADS:
        fits = change_threads(&room, &shape->rows, true);
        break;
    case MORE_STRANDS:
        shape->strands = strands_near(shape, 1.6 * shape->strands);
        break;
    case FEWER_STRANDS:
        shape->strands = strands_near(shape, 0.6 * shape->strands);
        break;
    case MORE_KEPT:
        fits = change_kept(&room, shape, 2);
        break;
    case FEWER_KEPT:
        fits = change_kept(&room, shape, -2);
        break;
    case NOTHING_AHEAD:
        shape->rows.ahead = shape->columns.ahead = shape->spares_l1 = 0;
        break;
    default:
        return -1;
    }
    fit_row_tables(&room, shape);
    return fits && !shape_equal(&before, shape);
}
