/* Stage 2 by pairs. With x the base, x^((kD)^2) - x^(j^2) is a multiple of both x^(kD - j) - 1 and
 * x^(kD + j) - 1. The table holds the x^(j^2), and matching.h says which terms to take. */
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"
#include "base/task.h"
#include "gpu/pm1/matching.h"
#include "gpu/pm1/walk.h"

struct pairing {
    struct walk walk;
    struct batch *table; /* each entry on its own, as that asks the least of the device's memory */
    size_t allocated, filled;
    unsigned r; /* the next odd number of the row being filled; 0 between rows */

    struct matching *matching;
    uint64_t block;
    struct task *matcher; /* of the matching after this one */
};

/* A row of the table takes a walk over the odd numbers below half the stride. */
static double row_cost(const struct costs *costs, unsigned stride)
{
    return stride / 4.0 * walk_step_cost(costs) + walk_start_cost(costs, 20 * stride);
}

/* The share of positions that pair, as measured on matchings, is close to 1 - e^(-0.87 d), where d
 * is how many partners are open to each. */
static double terms_cost(const struct costs *costs, unsigned stride, double rows, double positions,
                         double span)
{
    double density = fmin(1, positions / (span * stride_classes(stride) / stride));
    double paired = 1 - exp(-0.87 * density * rows);
    return positions * (1 - paired / 2) * costs->difference + span / stride * walk_step_cost(costs);
}

static double pairing_seconds(const struct scheme *scheme, const struct costs *costs,
                              const struct prime_range *range, uint64_t from, uint64_t to)
{
    double rows = 2.0 * (double)scheme->entries / stride_classes(scheme->stride);
    return terms_cost(costs, scheme->stride, rows, range_count(range, from, to),
                      (double)(to - from) + 1);
}

/* Gives the scheme the best table for its stride. Returns as `plan` does. */
static double fit_table(struct scheme *scheme, const struct costs *costs, double positions,
                        double span)
{
    size_t room = costs_room(costs, scan_registers(1)), length = stride_classes(scheme->stride) / 2;
    double least = INFINITY;
    for (size_t row = 0; row < MATCHING_MAX_ROWS && length <= room && row * length < room; row++) {
        size_t entries = MIN((row + 1) * length, room);
        double rows = (double)entries / (double)length;
        double setup = rows * row_cost(costs, scheme->stride);
        double seconds = setup + terms_cost(costs, scheme->stride, rows, positions, span);
        if (seconds < least) {
            least = seconds;
            scheme->entries = entries;
            scheme->setup_seconds = setup;
        }
    }
    return least;
}

static double pairing_plan(struct scheme *scheme, const struct costs *costs,
                           const struct prime_range *range, uint64_t from)
{
    double positions = range_count(range, from, range->end), span = (double)(range->end - from) + 1;
    double least = INFINITY;
    for (unsigned stride = stride_after(0); stride; stride = stride_after(stride)) {
        if (stride % range->multiplier == 0)
            continue;
        struct scheme candidate = {&pairing_method, range->multiplier, stride, .tracks = 1};
        double seconds = fit_table(&candidate, costs, positions, span);
        if (seconds < least) {
            least = seconds;
            *scheme = candidate;
        }
    }
    return least;
}

static void run_matcher(void *matching)
{
    matching_solve(matching);
}

static void discard_matching(void *matching)
{
    matching_free(matching);
}

static struct task *match_ahead(const struct scan *scan, uint64_t from)
{
    if (from == scan->range.end)
        return NULL;
    return task_start(run_matcher,
                      matching_new(&scan->range, scan->scheme.stride, scan->scheme.entries, from));
}

static int pairing_open(struct scan *scan, struct error *err)
{
    struct pairing *pairing = scan->state = memory_new(1, sizeof *pairing);
    pairing->table = memory_new(scan->scheme.entries, sizeof *pairing->table);
    pairing->matcher = match_ahead(scan, scan->done);
    return walk_open(&pairing->walk, scan, err);
}

static int allocate_entry(struct scan *scan, struct pairing *pairing, struct error *err)
{
    if (scan_allocate(scan, &pairing->table[pairing->allocated++], 1, err) < 0)
        return -1;
    return 1;
}

/* The exponents t^2, (t + step)^2, and so on. */
static struct quadratic squares(wide t, wide step)
{
    return (struct quadratic){t * t, step * (2 * t + step), 2 * step * step};
}

static int fill_entry(struct scan *scan, struct pairing *pairing, struct error *err)
{
    unsigned stride = scan->scheme.stride;
    size_t length = stride_classes(stride) / 2;
    if (pairing->r == 0) {
        uint64_t offset = matching_row_offset(pairing->filled / length);
        walk_start(&pairing->walk, scan, squares(offset * stride + 1, 2));
        pairing->r = 1;
    }
    for (; !stride_admits(stride, pairing->r); pairing->r += 2)
        walk_step(&pairing->walk, batch_of_multiplicand(scan->by_spare));
    walk_step(&pairing->walk, pairing->table[pairing->filled++]);
    pairing->r += 2;

    if (pairing->filled % length && pairing->filled < scan->scheme.entries)
        return 1;
    pairing->r = 0;
    return walk_check(&pairing->walk, scan, err);
}

static void take_next_matching(struct scan *scan, struct pairing *pairing)
{
    pairing->matching = task_join(pairing->matcher);
    pairing->matcher = match_ahead(scan, pairing->matching->to);
    pairing->block = pairing->matching->first_block;
    const wide stride = scan->scheme.stride;
    walk_start(&pairing->walk, scan, squares(pairing->block * stride, stride));
}

static int multiply_block(struct scan *scan, struct pairing *pairing, struct error *err)
{
    struct matching *matching = pairing->matching;
    const struct batch centre = batch_of_multiplicand(scan->by_spare);
    walk_step(&pairing->walk, centre);
    for (size_t entry = 0; entry < matching->entries; entry++)
        if (matching_has_term(matching, pairing->block, entry))
            batch_multiply_by(scan->products, just(scan->products),
                              minus(centre, pairing->table[entry]));

    uint64_t reached = pairing->block++ * matching->stride + matching->stride / 2;
    scan->reached = MIN(reached, matching->to);
    scan->done = matching_covered(matching, pairing->block);
    if (pairing->block < matching->first_block + matching->blocks)
        return 1;
    matching_free(matching);
    pairing->matching = NULL;
    return walk_check(&pairing->walk, scan, err);
}

static int pairing_step(struct scan *scan, struct error *err)
{
    struct pairing *pairing = scan->state;
    if (pairing->allocated < scan->scheme.entries)
        return allocate_entry(scan, pairing, err);
    if (pairing->filled < scan->scheme.entries)
        return fill_entry(scan, pairing, err);
    if (!pairing->matching)
        take_next_matching(scan, pairing);
    return multiply_block(scan, pairing, err);
}

static int pairing_check(struct scan *scan, struct error *err)
{
    const struct pairing *pairing = scan->state;
    return walk_check(&pairing->walk, scan, err);
}

static void pairing_close(struct scan *scan)
{
    struct pairing *pairing = scan->state;
    if (pairing->matcher)
        task_abandon(pairing->matcher, discard_matching);
    matching_free(pairing->matching);
    free(pairing->table);
    free(pairing);
}

const struct method pairing_method = {
    .name = "pairs",
    .plan = pairing_plan,
    .seconds = pairing_seconds,
    .open = pairing_open,
    .step = pairing_step,
    .check = pairing_check,
    .close = pairing_close,
};
