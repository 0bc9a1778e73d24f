#include "gpu/ecm/stage2_points.h"

#include <sys/param.h>

/* Denominators are multiplied up in this many rows, if there is room for rows so long. */
enum { ROWS = 4, DEPTH_MAX = 32 };

struct batch list_part(const struct curve_set *curves, struct batch list, size_t first,
                       size_t count)
{
    return batch_part(list, first * curves->sets, count * curves->sets);
}

struct points points_part(const struct curve_set *curves, struct points list, size_t first,
                          size_t count)
{
    return (struct points){list_part(curves, list.x, first, count),
                           list_part(curves, list.z, first, count)};
}

struct batch list_repeated(const struct curve_set *curves, struct batch entry, size_t count)
{
    if (curves->sets == 1)
        return entry;
    return batch_grid(entry, 0, curves->sets, 1, count, 0);
}

static size_t entries_of(const struct curve_set *curves, struct batch list)
{
    return list.count / curves->sets;
}

void points_copy(struct points to, struct points from)
{
    batch_copy(to.x, from.x);
    batch_copy(to.z, from.z);
}

void points_add(const struct curve_set *curves, struct points sums, struct points p,
                struct points q, struct points differences)
{
    const size_t count = entries_of(curves, sums.x);
    const struct batch q_plus = list_part(curves, curves->prepared, 0, 1);
    const struct batch q_minus = list_part(curves, curves->prepared, 1, 1);
    batch_prepare(q_plus, plus(q.x, q.z));
    batch_prepare(q_minus, minus(q.x, q.z));

    const struct batch u = list_part(curves, curves->scratch[0], 0, count), v = sums.z;
    batch_multiply_by(u, minus(p.x, p.z), just(list_repeated(curves, q_plus, count)));
    batch_multiply_by(v, plus(p.x, p.z), just(list_repeated(curves, q_minus, count)));
    batch_square(sums.x, plus(u, v));
    batch_square(sums.z, minus(u, v));
    batch_multiply(sums.x, just(sums.x), just(differences.z));
    batch_multiply(sums.z, just(sums.z), just(differences.x));
}

/* With s = (x + z)^2 and d = (x - z)^2, 2 P = (c24 d s : (s - d) (c24 d + a24 (s - d))). */
static void twice(const struct curve_set *curves, struct points p)
{
    const struct batch s = list_part(curves, curves->scratch[0], 0, 1);
    const struct batch d = list_part(curves, curves->scratch[0], 1, 1);
    const struct batch a24_part = list_part(curves, curves->scratch[0], 2, 1);
    batch_square(s, plus(p.x, p.z));
    batch_square(d, minus(p.x, p.z));
    batch_multiply(a24_part, minus(s, d), just(curves->a24));
    batch_multiply(p.z, just(d), just(curves->c24));
    batch_multiply(p.x, just(p.z), just(s));
    batch_multiply(p.z, plus(p.z, a24_part), minus(s, d));
}

void points_ladder(const struct curve_set *curves, struct points pair, struct points p, uint64_t k)
{
    const struct points rungs[] = {points_part(curves, pair, 0, 1),
                                   points_part(curves, pair, 1, 1)};
    points_copy(rungs[0], p);
    points_copy(rungs[1], p);
    twice(curves, rungs[1]);
    for (int bit = 62 - __builtin_clzll(k); bit >= 0; bit--) {
        const unsigned doubled = k >> bit & 1;
        points_add(curves, rungs[1 - doubled], rungs[1 - doubled], rungs[doubled], p);
        twice(curves, rungs[doubled]);
    }
}

/* Each row of entries comes from the two rows before it. The rows double in width as they can. */
void points_progress(const struct curve_set *curves, struct points list, struct points step)
{
    const size_t count = entries_of(curves, list.x);
    size_t width = 1;
    for (size_t done = 2; done < count; done += width) {
        if (done >= 4 * width && 2 * width <= entries_of(curves, curves->scratch[0])) {
            twice(curves, step);
            width *= 2;
        }
        const size_t more = MIN(width, count - done);
        points_add(curves, points_part(curves, list, done, more),
                   points_part(curves, list, done - width, more), step,
                   points_part(curves, list, done - 2 * width, more));
    }
}

/* x = x running, and then running = running z, for the row of the list that starts at `first`. */
static void absorb_row(const struct curve_set *curves, struct points list, size_t first,
                       struct batch running, bool is_last)
{
    const size_t count = MIN(entries_of(curves, running), entries_of(curves, list.x) - first);
    const struct points row = points_part(curves, list, first, count);
    running = list_part(curves, running, 0, count);
    batch_multiply(row.x, just(row.x), just(running));
    if (!is_last)
        batch_multiply(running, just(running), just(row.z));
}

/* The list is laid out in rows. Going down, each x takes the z above it, and each column's z are
 * multiplied. The fractions 1 / (that product) are a shorter list of the same problem, which gives
 * each column the z of all the others. Going up, each x takes those, and the z below it. */
void points_share_denominator(const struct curve_set *curves, struct points list,
                              struct batch denominator)
{
    const struct points scratch = {curves->scratch[0], curves->scratch[1]};
    const size_t widest = entries_of(curves, scratch.x) / 2;
    struct points lists[DEPTH_MAX] = {list};
    size_t depth = 0, used = 0;
    for (; entries_of(curves, lists[depth].x) > 1; depth++) {
        const size_t count = entries_of(curves, lists[depth].x);
        const size_t width = MIN(howmany(count, ROWS), widest);
        const struct points columns = points_part(curves, scratch, used, width);
        batch_copy(columns.x, curves->one);
        batch_copy(columns.z, lists[depth].z);
        for (size_t first = width; first < count; first += width)
            absorb_row(curves, lists[depth], first, columns.z, false);
        lists[depth + 1] = columns;
        used += width;
    }
    batch_copy(denominator, lists[depth].z);

    while (depth-- > 0) {
        const struct batch others = lists[depth + 1].x;
        const size_t width = entries_of(curves, others);
        for (size_t row = howmany(entries_of(curves, lists[depth].x), width); row-- > 0;)
            absorb_row(curves, lists[depth], row * width, others, row == 0);
    }
}

static struct points every_third(const struct curve_set *curves, struct points list, size_t first)
{
    const size_t sets = curves->sets, count = entries_of(curves, list.x) / 3;
    return (struct points){batch_grid(list.x, first * sets, sets, 1, count, 3 * (ptrdiff_t)sets),
                           batch_grid(list.z, first * sets, sets, 1, count, 3 * (ptrdiff_t)sets)};
}

/* Of each three points, the last must follow from the other two. An addition knows nothing of the
 * curve, so two wrong first entries would pass, were the later rows not made with a step that was
 * doubled on the true one. */
struct batch points_audit(const struct curve_set *curves, struct points list, struct points step)
{
    const size_t count = entries_of(curves, list.x) / 3;
    const struct points sums = {list_part(curves, curves->scratch[1], 0, count),
                                list_part(curves, curves->scratch[1], count, count)};
    const struct points last = every_third(curves, list, 2);
    points_add(curves, sums, every_third(curves, list, 1), step, every_third(curves, list, 0));
    batch_multiply(sums.x, just(sums.x), just(last.z));
    batch_multiply(sums.z, just(sums.z), just(last.x));
    batch_add(sums.x, minus(sums.x, sums.z));
    return sums.x;
}
