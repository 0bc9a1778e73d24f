#include "gpu/residue/transform/plan.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"

enum { WARP = 32, MAX_THREADS = 512, LONGEST_LINE = 8192 };

/* Longer lengths than this many times the shortest are never the faster. */
static const double LENGTH_SLACK = 1.15;

/* A timed line's microseconds in the model's units. The model's own rate is nearer 11.5; this puts
 * what was measured ahead of what is guessed. */
static const double TIMED_COST = 9;

/* What a device offers one compute unit's groups. */
struct room {
    const struct device_info *device;
    const struct field *field;
    uint64_t local_memory, cache;
    unsigned max_threads, units;
    bool is_gpu, ptx;
};

static struct room room_of(const struct device_info *device, const struct field *field, bool plain)
{
    struct room room = {
        .device = device,
        .field = field,
        .local_memory = device->local_memory,
        .cache = device->cache,
        .max_threads =
            device->max_group_size < MAX_THREADS ? (unsigned)device->max_group_size : MAX_THREADS,
        .units = device->compute_units,
        .is_gpu = device->is_gpu,
        .ptx = !plain && device->family->ptx >= PTX_CACHE_POLICY,
    };
    if (room.ptx && device->extended_local_memory)
        room.local_memory = device->extended_local_memory;
    return room;
}

bool plan_overlaps(const struct device_info *device, const struct shape *shape)
{
    return shape->ptx && device->family->ptx >= PTX_OVERLAP && shape_can_overlap(shape);
}

static unsigned round_up(uint64_t x, unsigned step)
{
    return (unsigned)((x + step - 1) / step * step);
}

static unsigned residents_by_memory(const struct room *room, const struct sweep_shape *sweep)
{
    return (unsigned)((room->local_memory + 1024) /
                      (sweep_local_memory(room->field, sweep) + 1024));
}

/* The groups that fit a compute unit, when threads have at least 128 registers. */
static unsigned residents_for(const struct room *room, const struct sweep_shape *sweep,
                              unsigned threads)
{
    return (unsigned)fmin(residents_by_memory(room, sweep), floor((double)MAX_THREADS / threads));
}

/* Floating-point operations a point, for a butterfly and its twiddles. */
static double operations(unsigned radix)
{
    double count = radix > 1 ? 4 - 4.0 / radix : 0;
    for (unsigned prime = 2; radix > 1; prime++)
        for (; radix % prime == 0; radix /= prime)
            count += prime == 2 ? 2.25 : prime + 1.5;
    return count;
}

/* The cost a point of a sweep with its threads and residents set. The weights are fitted to timings
 * on an H100, to within about 4%. */
static double point_cost(const struct room *room, const struct sweep_shape *sweep, bool rows)
{
    const unsigned *radix = sweep->radix, threads = sweep->threads;
    const uint64_t length = line_length(sweep), places = line_places(sweep);
    const unsigned running = round_up(threads, WARP) * sweep->residents;
    const double registers = fmin(255, 65536.0 / round_up(running, 4 * WARP));

    /* Each lap, and each batch of the first stage, waits for its loads afresh. */
    double cost = 6.0 * round_up(places, threads) / threads + (radix[FIRST] < 4 ? 4 : 0);
    for (enum stage stage = FIRST; stage < STAGES; stage++) {
        const unsigned held = stage == CORE ? 2 * radix[stage] : radix[stage];
        const uint64_t butterflies = 2 * length / held;
        const double slots = (double)round_up(butterflies, threads) / (double)butterflies;
        const double needed = 1.375 * held * (double)room->field->point_size / 4 + 40;
        if (held > 1)
            cost +=
                (4 + operations(radix[stage])) * pow(slots, 0.2) + 2 * fmax(0, needed - registers);
    }
    /* Other groups and warps are what keep a compute unit busy while one waits for memory. */
    const double alone = rows ? 1.2 + 0.52 / sweep->residents : 1 + 0.82 / sweep->residents;
    const double few =
        pow((double)MAX_THREADS / running, 0.08) * pow(fmax(1, 256.0 / running), 0.2);
    const unsigned before_core = radix[THIRD] > 1 ? radix[THIRD] : radix[SECOND];
    return cost * alone * few * (before_core == 2 * radix[CORE] ? 1 : 1.02);
}

/* Sets the sweep's threads and residents, and returns its cost a point, or infinity. */
static double fit_threads(const struct room *room, struct sweep_shape *sweep, bool rows)
{
    const uint64_t places = line_places(sweep);
    struct sweep_shape trial = *sweep;
    double best = INFINITY;
    for (unsigned laps = 1; laps <= 4; laps++) {
        trial.threads = round_up((places + laps - 1) / laps, room->is_gpu ? WARP : 1);
        trial.residents = residents_for(room, sweep, trial.threads);
        if (trial.threads > room->max_threads || trial.residents == 0)
            continue;
        const double cost = point_cost(room, &trial, rows);
        if (cost < best)
            best = cost, *sweep = trial;
    }
    return best;
}

/* The best radices for a line, and their cost a point, or infinity. */
static double plan_line(const struct room *room, uint64_t length, bool rows,
                        struct sweep_shape *best)
{
    double least = INFINITY;
    for (unsigned core = 16; core >= 3; core--)
        for (unsigned first = 2; first <= MAX_LINE_RADIX; first++)
            for (unsigned second = 2; second <= MAX_LINE_RADIX; second++) {
                const unsigned outside = first * second * core;
                if (length % outside != 0)
                    continue;
                struct sweep_shape sweep = {{first, second, (unsigned)(length / outside), core}};
                const double factor = room->field->costs.line_factor(&sweep, rows);
                if (!sweep_is_valid(&sweep, rows) || isinf(factor))
                    continue;
                const double cost = factor * fit_threads(room, &sweep, rows);
                if (cost < least)
                    least = cost, *best = sweep;
            }

    const struct timed_line *line = room->is_gpu ? room->field->timed_lines : NULL;
    for (; line && line->sweep.threads; line++) {
        const struct sweep_shape *sweep = &line->sweep;
        const double cost = TIMED_COST * (rows ? line->rows : line->columns);
        if (line_length(sweep) == length && cost > 0 && cost < least &&
            sweep->threads <= room->max_threads &&
            residents_by_memory(room, sweep) >= sweep->residents)
            least = cost, *best = *sweep;
    }
    return least;
}

/* How much longer a sweep takes because its tiles do not share out evenly. */
static double unevenness(const struct room *room, const struct sweep_shape *sweep, uint64_t tiles)
{
    const double each = (double)tiles / room->units;
    const double busy = fmin(sweep->threads, (double)line_places(sweep));
    const double waves = each * busy / MAX_THREADS;
    /* With well under a wave of tiles, much of each compute unit is idle. */
    const double idle = pow(fmax(1, 0.5 / waves), 0.5);
    /* The groups of a single wave all wait for memory at once, and large ones for longer. */
    const double in_step = each <= sweep->residents ? pow(fmax(1, 4.0 / sweep->residents), 0.3) : 1;
    return room->is_gpu ? pow(ceil(each) / each, room->field->costs.imbalance) * idle * in_step : 1;
}

/* Where sweeps overlap, a multiple of the columns' first radix is best: then most of their threads
 * need nothing from the last tiles of the rows. */
static unsigned strands_near(const struct shape *shape, double wanted)
{
    const uint64_t pairs = shape_height(shape) / 2;
    const unsigned step = shape->overlap ? shape->columns.radix[FIRST] : 1;
    unsigned best = 1;
    for (unsigned strands = step; strands <= pairs / 2; strands += step)
        if (pairs % strands == 0 && fabs(log(strands / wanted)) < fabs(log(best / wanted)))
            best = strands;
    return best;
}

/* What local memory leaves of a multiprocessor's 256 KiB is L1, and 132 KiB is one of its steps. */
static bool leaves_large_l1(const struct sweep_shape *sweep, uint64_t local_memory)
{
    return (local_memory + 1024) * sweep->residents <= 132 << 10;
}

static void plan_caching(const struct room *room, struct shape *shape)
{
    /* Data that every unit reads is held twice, so a little under half of L2 can be kept. */
    struct sweep_shape *rows = &shape->rows, *columns = &shape->columns;
    const double bytes = (double)shape_length(shape) / 2 * (double)room->field->point_size;
    const double share = fmin(1, 0.45 * (double)room->cache / bytes);
    rows->kept = (unsigned)lround(share * rows->radix[FIRST]);
    columns->kept = (unsigned)lround(share * columns->radix[FIRST]);

    /* The rest is best asked for just before it is loaded, or L2 would lose what it keeps. */
    const unsigned wave = room->units * columns->residents;
    const bool spills = share < 0.55;
    rows->ahead = spills && rows->residents == 1 ? room->units / 4 : 0;
    columns->ahead = !spills || shape->outer > 1 ? 0
                     : columns->residents == 1   ? wave / 3
                                                 : wave * 2 / 3;

    /* Each load in flight takes a line of L1, and a column's loads use only half of each. */
    shape->spares_l1 = spills && shape->overlap &&
                       leaves_large_l1(columns, sweep_local_memory(room->field, columns)) &&
                       leaves_large_l1(rows, sweep_tile_memory(room->field, rows)) &&
                       !leaves_large_l1(rows, sweep_local_memory(room->field, rows));
}

static void finish_shape(const struct room *room, struct shape *shape)
{
    shape->rows.derive = shape->columns.derive = room->field->derives;
    shape->ptx = room->ptx;
    shape->specialise = room->is_gpu;
    shape->overlap = plan_overlaps(room->device, shape);

    const double wave = (double)room->units * shape->rows.residents;
    /* A tile's carries should be a third of a wave old, if the scouts for that are few enough. */
    const double pairs = (double)shape_height(shape) / 2;
    const double strands =
        pairs < wave ? 1 : fmin(0.3 * wave, pairs / room->field->costs.shortest_strand);
    shape->strands = strands_near(shape, room->is_gpu ? strands : room->units);
    if (room->ptx)
        plan_caching(room, shape);
}

static void offer(struct plans *plans, const struct shape *shape, double cost)
{
    size_t at = plans->count < MAX_PLANS ? plans->count++ : MAX_PLANS;
    for (; at > 0 && cost < plans->costs[at - 1]; at--)
        if (at < MAX_PLANS)
            plans->shapes[at] = plans->shapes[at - 1], plans->costs[at] = plans->costs[at - 1];
    if (at < MAX_PLANS)
        plans->shapes[at] = *shape, plans->costs[at] = cost;
}

/* correlate.cl reads eight places at a time, which is slower if they straddle cache lines. */
static double misalignment(const struct sweep_shape *columns, bool correlates)
{
    return correlates && line_places(columns) % 8 != 0 ? 1.15 : 1;
}

static void plan_length(struct plans *plans, const struct room *room, uint64_t length,
                        bool correlates)
{
    const uint64_t points = length / 2;
    for (uint64_t width = 16; width <= LONGEST_LINE; width += 16) {
        struct shape shape = {.field = room->field};
        const double rows = points % width ? INFINITY : plan_line(room, width, true, &shape.rows);
        for (shape.outer = 1; isfinite(rows) && shape.outer <= MAX_RADIX; shape.outer++) {
            const uint64_t line = points / width / shape.outer;
            if (line * shape.outer * width != points || line > LONGEST_LINE)
                continue;
            const double columns = plan_line(room, line, false, &shape.columns);
            if (!isfinite(columns) || !shape_has_roots(&shape))
                continue;
            finish_shape(room, &shape);
            const uint64_t row_tiles = points / width / 2 + shape.strands;
            const double outer =
                shape.outer > 1
                    ? room->field->costs.outer * (1 + shape.outer / 130.0) + 1e8 / (double)points
                    : 0;
            offer(plans, &shape,
                  (double)points *
                      (rows * unevenness(room, &shape.rows, row_tiles) + outer +
                       columns * misalignment(&shape.columns, correlates) *
                           unevenness(room, &shape.columns, (width / 2 + 1) * shape.outer)));
        }
    }
}

void plan_shapes(struct plans *plans, const struct device_info *device, const struct field *field,
                 struct demand demand, bool plain)
{
    const struct room room = room_of(device, field, plain);
    const uint64_t shortest = ladder_first(field, demand);
    plans->count = 0;
    for (uint64_t length = shortest; length && ladder_serves(field, length, demand);
         length = ladder_next(field, length)) {
        if (plans->count && (double)length > LENGTH_SLACK * (double)shortest)
            break;
        plan_length(plans, &room, length, demand.terms > 0);
    }
}

bool plan_exact_length(struct shape *shape, const struct device_info *device,
                       const struct field *field, uint64_t length)
{
    const struct room room = room_of(device, field, false);
    struct plans plans = {0};
    plan_length(&plans, &room, length, false);
    *shape = plans.shapes[0];
    return plans.count > 0;
}

static bool change_threads(const struct room *room, struct sweep_shape *sweep)
{
    const unsigned places = (unsigned)line_places(sweep);
    sweep->threads = round_up(sweep->threads >= places ? places / 2 : places, WARP);
    sweep->residents =
        sweep->threads <= room->max_threads ? residents_for(room, sweep, sweep->threads) : 0;
    return sweep->residents > 0;
}

static bool change_kept(struct sweep_shape *sweep, int step)
{
    sweep->kept += (unsigned)step;
    return sweep->kept <= sweep->radix[FIRST];
}

int plan_variant(struct shape *shape, const struct device_info *device, unsigned n)
{
    const struct room room = room_of(device, shape->field, !shape->ptx);
    const struct shape_name before = shape_name(shape);
    bool fits = true;
    switch (n) {
    case 0:
    case 1:
        fits = change_threads(&room, n ? &shape->rows : &shape->columns);
        break;
    case 2:
    case 3:
        shape->strands = strands_near(shape, (n == 2 ? 1.6 : 0.6) * shape->strands);
        break;
    case 4:
    case 5:
        fits = shape->ptx && change_kept(&shape->rows, n == 4 ? 2 : -2) &&
               change_kept(&shape->columns, n == 4 ? 2 : -2);
        break;
    case 6:
        shape->rows.ahead = shape->columns.ahead = shape->spares_l1 = 0;
        break;
    default:
        return -1;
    }
    return fits && strcmp(before.text, shape_name(shape).text) != 0;
}
