/* Stage 2 by pairs. With x the base, x^((kD)^2) - x^(j^2) is a multiple of both x^(kD - j) - 1 and
 * x^(kD + j) - 1. The table holds the x^(j^2), and matching.h says which terms to take. */
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"
#include "base/task.h"
#include "gpu/pm1/matching.h"
#include "gpu/pm1/scan.h"

struct pairing {
    size_t filled; /* entries of the table */
    unsigned r;    /* the next odd number of the row being filled; 0 between rows */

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

static bool pairing_fit(struct scheme *scheme, const struct costs *costs,
                        const struct prime_range *range, uint64_t from)
{
    size_t room = costs_room(costs, SCAN_REGISTERS), length = stride_classes(scheme->stride) / 2;
    double positions = range_count(range, from, range->end), span = (double)(range->end - from) + 1;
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
    return scheme->entries > 0;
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

static void pairing_open(struct scan *scan)
{
    struct pairing *pairing = scan->state = memory_new(1, sizeof *pairing);
    pairing->matcher = match_ahead(scan, scan->done);
}

static int fill_entry(struct scan *scan, struct pairing *pairing, struct error *err)
{
    unsigned stride = scan->scheme.stride;
    size_t length = stride_classes(stride) / 2;
    if (pairing->r == 0) {
        walk_start(scan, 1, (uint64_t)matching_row_offset(pairing->filled / length) * stride + 1,
                   2);
        pairing->r = 1;
    }
    for (; !stride_admits(stride, pairing->r); pairing->r += 2)
        walk_step(scan, scan->by_spare);
    walk_step(scan, scan->table[pairing->filled++]);
    pairing->r += 2;

    if (pairing->filled % length && pairing->filled < scan->scheme.entries)
        return 1;
    pairing->r = 0;
    return walk_check(scan, err);
}

static void take_next_matching(struct scan *scan, struct pairing *pairing)
{
    pairing->matching = task_join(pairing->matcher);
    pairing->matcher = match_ahead(scan, pairing->matching->to);
    pairing->block = pairing->matching->first_block;
    walk_start(scan, 1, pairing->block * scan->scheme.stride, scan->scheme.stride);
}

static int multiply_block(struct scan *scan, struct pairing *pairing, struct error *err)
{
    struct matching *matching = pairing->matching;
    walk_step(scan, scan->by_spare);
    for (size_t entry = 0; entry < matching->entries; entry++)
        if (matching_has_term(matching, pairing->block, entry))
            residue_multiply_by_difference(scan->product, scan->product, scan->by_spare,
                                           scan->table[entry]);

    uint64_t reached = pairing->block++ * matching->stride + matching->stride / 2;
    scan->reached = MIN(reached, matching->to);
    scan->done = matching_covered(matching, pairing->block);
    if (pairing->block < matching->first_block + matching->blocks)
        return 1;
    matching_free(matching);
    pairing->matching = NULL;
    return walk_check(scan, err);
}

static int pairing_step(struct scan *scan, struct error *err)
{
    struct pairing *pairing = scan->state;
    if (pairing->filled < scan->scheme.entries)
        return fill_entry(scan, pairing, err);
    if (!pairing->matching)
        take_next_matching(scan, pairing);
    return multiply_block(scan, pairing, err);
}

static void pairing_close(struct scan *scan)
{
    struct pairing *pairing = scan->state;
    if (pairing->matcher)
        task_abandon(pairing->matcher, discard_matching);
    matching_free(pairing->matching);
    free(pairing);
}

const struct method pairing_method = {
    .name = "pairs",
    .fit = pairing_fit,
    .seconds = pairing_seconds,
    .open = pairing_open,
    .step = pairing_step,
    .check = walk_check,
    .close = pairing_close,
};
