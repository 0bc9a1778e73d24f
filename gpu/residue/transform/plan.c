#include "gpu/residue/transform/plan.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"
#include "gpu/residue/transform/costs.h"
#include "gpu/residue/transform/line_plan.h"
#include "gpu/residue/transform/variant.h"

enum { LONGEST_LINE = 8192, WIDTH_STEP = 16 };

/* Up to this length, outer passes are a last resort. The model is of an H100, whose memory is fast
 * enough to make them look cheaper than they are on other cards. */
enum { TWO_SWEEP_LENGTH = 14 << 20, LAST_RESORT = 10 };

/* Longer lengths than this many times the shortest are never the faster. */
static const double LENGTH_SLACK = 1.15;

/* So many words keep a compute unit busy for long enough that the turn between sweeps costs little.
 */
enum { WORDS_A_UNIT = 20 << 10, MAX_MEMBERS = 1024 };

/* The best way to run a line; its cost is 0 until it has been planned. */
struct planned_line {
    struct sweep_shape sweep;
    double cost;
};

struct planner {
    struct room room;
    struct demand demand;
    struct plans *plans;
    struct planned_line lines[2][LONGEST_LINE + 1]; /* columns and rows, by length */
};

size_t plan_members(const struct device_info *device, uint64_t length, struct demand demand)
{
    const size_t full = howmany((uint64_t)device->compute_units * WORDS_A_UNIT, length);
    return MAX(1, MIN(MIN(full, MAX_MEMBERS), demand.members));
}

/* How much longer a sweep takes because its tiles do not share out evenly. */
static double unevenness(const struct room *room, const struct sweep_shape *sweep, uint64_t tiles)
{
    if (!room->device->is_gpu)
        return 1;
    const double each = (double)tiles / room->device->compute_units;
    double factor = pow(ceil(each) / each, room->field->costs->imbalance);

    /* With well under a wave of tiles, much of each compute unit is idle. */
    const double busy = fmin(sweep->threads, (double)line_places(sweep));
    const double waves = each * busy / room_usual_threads(room);
    factor *= sqrt(fmax(1, 0.5 / waves));

    /* The groups of a single wave all wait for memory at once, and large ones for longer. */
    if (each <= sweep->residents)
        factor *= pow(fmax(1, 4.0 / sweep->residents), 0.3);
    return factor;
}

/* The cost of a squaring, from those of a point of each line. */
static double shape_cost(const struct room *room, const struct shape *shape, double rows,
                         double columns, bool convolves)
{
    /* convolve.cl reads up to eight places at a time, which is slower if they straddle cache lines.
     */
    if (convolves && line_places(&shape->columns) % 8 != 0)
        columns *= 1.15;
    rows *= unevenness(room, &shape->rows, shape_members(shape) * shape_row_tiles(shape));
    columns *= unevenness(room, &shape->columns, shape_members(shape) * shape_column_groups(shape));

    const double points = (double)shape_length(shape) / 2;
    double cost = points * (rows + columns);
    if (shape->outer > 1)
        cost += points * room->field->costs->outer * (1 + shape->outer / 130.0) + 1e8;
    if (shape->outer > 1 && shape_length(shape) <= TWO_SWEEP_LENGTH)
        cost *= LAST_RESORT;
    return cost;
}

/* Keeps the cheapest, in order. */
static void offer(struct plans *plans, const struct shape *shape, double cost)
{
    if (plans->count == MAX_PLANS && cost >= plans->costs[MAX_PLANS - 1])
        return;
    plans->count = MIN(plans->count + 1, MAX_PLANS);
    size_t at = plans->count - 1;
    for (; at > 0 && cost < plans->costs[at - 1]; at--) {
        plans->shapes[at] = plans->shapes[at - 1];
        plans->costs[at] = plans->costs[at - 1];
    }
    plans->shapes[at] = *shape;
    plans->costs[at] = cost;
}

static double plan_line(struct planner *planner, uint64_t length, bool rows,
                        struct sweep_shape *sweep)
{
    struct planned_line *line = &planner->lines[rows][length];
    if (line->cost == 0)
        line->cost = line_plan(&planner->room, length, rows, &line->sweep);
    *sweep = line->sweep;
    return line->cost;
}

static void plan_width(struct planner *planner, uint64_t width, uint64_t height)
{
    const struct room *room = &planner->room;
    struct shape lines = {.field = room->field};
    const double rows = plan_line(planner, width, true, &lines.rows);
    if (isinf(rows))
        return;
    for (lines.outer = 1; lines.outer <= MAX_RADIX; lines.outer++) {
        if (height % lines.outer != 0 || height / lines.outer > LONGEST_LINE)
            continue;
        const double columns = plan_line(planner, height / lines.outer, false, &lines.columns);
        if (isinf(columns) || !shape_has_roots(&lines))
            continue;
        struct shape shape = lines;
        if (shape.outer == 1)
            shape.members =
                (unsigned)plan_members(room->device, shape_length(&shape), planner->demand);
        variant_guess(room, &shape);
        offer(planner->plans, &shape,
              shape_cost(room, &shape, rows, columns, planner->demand.terms > 0));
    }
}

static void plan_length(struct planner *planner, uint64_t length)
{
    const uint64_t points = length / 2;
    for (uint64_t width = WIDTH_STEP; width <= LONGEST_LINE; width += WIDTH_STEP)
        if (points % width == 0)
            plan_width(planner, width, points / width);
}

static struct planner *planner_new(struct plans *plans, struct room room, struct demand demand)
{
    struct planner *planner = memory_new(1, sizeof *planner);
    planner->room = room;
    planner->demand = demand;
    planner->plans = plans;
    plans->count = 0;
    return planner;
}

void plan_shapes(struct plans *plans, const struct device_info *device, const struct field *field,
                 struct demand demand, bool plain)
{
    struct planner *planner = planner_new(plans, room_of(device, field, plain), demand);
    const uint64_t shortest = ladder_first(field, demand);
    planner->room.for_batches = shortest && plan_members(device, shortest, demand) > 1;
    for (uint64_t length = shortest; length && ladder_serves(field, length, demand);
         length = ladder_next(field, length)) {
        if (plans->count && (double)length > LENGTH_SLACK * (double)shortest)
            break;
        plan_length(planner, length);
    }
    free(planner);
}

/* The costs are an H100's, so FP64's count only where it is as fast. */
static double first_cost(const struct plans *plans, const struct family *family)
{
    if (!plans->shapes[0].field->needs_fp64)
        return plans->costs[0];
    return family_has_fast_fp64(family) ? 0 : INFINITY;
}

static int compare_first_costs(const void *a, const void *b, void *device)
{
    const struct family *family = ((const struct device_info *)device)->family;
    const double first = first_cost(a, family), second = first_cost(b, family);
    return (first > second) - (first < second);
}

size_t plan_fields(struct plans plans[FIELDS], const struct device_info *device,
                   enum transform_choice choice, struct demand demand, bool plain)
{
    size_t count = 0;
    for (size_t i = 0; i < FIELDS; i++) {
        if (!field_is_allowed(fields[i], device, choice))
            continue;
        plan_shapes(&plans[count], device, fields[i], demand, plain);
        if (plans[count].count > 0)
            count++;
    }
    qsort_r(plans, count, sizeof *plans, compare_first_costs, (void *)device);
    return count;
}

bool plan_exact_length(struct shape *shape, const struct device_info *device,
                       const struct field *field, uint64_t length)
{
    struct plans plans = {0};
    struct planner *planner =
        planner_new(&plans, room_of(device, field, false), (struct demand){0});
    plan_length(planner, length);
    free(planner);
    *shape = plans.shapes[0];
    return plans.count > 0;
}
