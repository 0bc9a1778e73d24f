#include "gpu/pm1/walk.h"

#include <math.h>

#include "gpu/polynomial/fold.h"

int walk_open(struct walk *walk, struct scan *scan, struct error *err)
{
    const size_t tracks = scan->scheme.tracks;
    *walk = (struct walk){0};
    if (scan_allocate(scan, &walk->values, tracks, err) < 0)
        return -1;
    if (scan_allocate(scan, &walk->ratios, tracks, err) < 0)
        return -1;
    return scan_allocate(scan, &walk->bend, 1, err);
}

/* The new tracks are the old ones a step later. Two steps then make one, with the ratio r^2 bend.
 */
static void double_tracks(struct walk *walk, struct scan *scan, size_t tracks)
{
    const struct batch bend = batch_of(scan->spare);
    const struct batch values = batch_part(walk->values, 0, tracks);
    const struct batch ratios = batch_part(walk->ratios, 0, tracks);
    const struct batch all_ratios = batch_part(walk->ratios, 0, 2 * tracks);
    batch_multiply(batch_part(walk->values, tracks, tracks), just(values), just(ratios));
    batch_multiply_by(batch_part(walk->ratios, tracks, tracks), just(ratios), just(walk->bend));
    batch_square(all_ratios, just(all_ratios));
    batch_multiply_by(all_ratios, just(all_ratios), just(walk->bend));
    residue_square(scan->spare, scan->spare, 2);
    batch_prepare(walk->bend, just(bend));
}

void walk_start(struct walk *walk, struct scan *scan, struct quadratic exponents)
{
    walk->exponents = exponents;
    walk->taken = 0;
    scan_power(scan, exponents.first);
    batch_copy(batch_member(walk->values, 0), batch_of(scan->spare));
    scan_power(scan, exponents.rise);
    batch_copy(batch_member(walk->ratios, 0), batch_of(scan->spare));
    scan_power(scan, exponents.bend);
    batch_prepare(walk->bend, just(batch_of(scan->spare)));
    for (size_t tracks = 1; tracks < walk->values.count; tracks *= 2)
        double_tracks(walk, scan, tracks);
}

void walk_step(struct walk *walk, struct batch m)
{
    batch_prepare(m, just(walk->values));
    batch_multiply_by(walk->values, just(walk->ratios), just(m));
    batch_multiply_by(walk->ratios, just(walk->ratios), just(walk->bend));
    walk->taken += walk->values.count;
}

int walk_check(const struct walk *walk, struct scan *scan, struct error *err)
{
    if (walk->taken == 0)
        return 1;
    const struct quadratic *exponents = &walk->exponents;
    wide sum = 0;
    for (wide i = walk->taken; i < walk->taken + walk->values.count; i++)
        sum += exponents->first + i * exponents->rise + i * (i - 1) / 2 * exponents->bend;
    scan_power(scan, sum);

    batch_copy(scan->spares, walk->values);
    fold_product(scan->spares, 1);
    return scan_spare_is(scan, batch_member(scan->spares, 0), err);
}

double walk_step_cost(const struct costs *costs)
{
    return costs->prepare + 2 * costs->multiply_by;
}

double walk_start_cost(const struct costs *costs, uint64_t t)
{
    return 5 * log2((double)t + 2) * (costs->square + costs->multiply_by / 2) + costs->read;
}
