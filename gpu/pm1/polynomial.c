/* Stage 2 by a polynomial. With x the base, D the stride and r = x^(D/2), let g_t = r^(t (t + 1)).
 * As (k + j) (k + j + 1) = k (k + 1) + (2k + 1) j + j^2, value k, which is
 *
 *     the sum of h_|j| g_(k+j) for -d <= j <= d,
 *
 * is a power of x times the polynomial of coefficients.h at a point that moves on by x^D with each
 * k. It covers 2d positions. A walk fills a window of L entries with the g_t, and one convolution
 * turns the oldest L - 2d into values. These go into the product, and the walk takes their slots.
 * So a value costs four multiplications and its share of a convolution. */
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"
#include "gpu/pm1/coefficients.h"
#include "gpu/pm1/polynomial_plan.h"
#include "gpu/pm1/walk.h"
#include "gpu/pm1/window.h"

struct polynomial {
    struct sumset sumset;
    struct coefficients coefficients;
    bool has_coefficients;
    struct batch prediction; /* of the first value */
    struct walk walk;
    struct window window;

    /* Entry i of the window is g_(first - d + i), and then value first + i. Both `first` and d are
     * multiples of the tracks. The first entries have t < 0, and mirror those after them. */
    uint64_t first, values, mirrored;
    uint64_t filled, summed, absorbed; /* entries so far */
};

static int polynomial_open(struct scan *scan, struct error *err)
{
    const struct scheme *scheme = &scan->scheme;
    struct polynomial *f = scan->state = memory_new(1, sizeof *f);
    f->sumset = sumset_of(scheme->wheel, scheme->stride / scheme->wheel);
    const size_t d = f->sumset.size / 2;
    f->first = sumset_first_value(&f->sumset, scan->done) / scheme->tracks * scheme->tracks;
    f->values = sumset_end_value(&f->sumset, scan->range.end) - f->first;
    f->mirrored = d - MIN(d, f->first);
    f->filled = f->mirrored;

    struct coefficients *coefficients = &f->coefficients;
    coefficients->sumset = &f->sumset;
    if (walk_open(&f->walk, scan, err) < 0 || scan_allocate(scan, &f->prediction, 1, err) < 0)
        return -1;
    if (scan_allocate(scan, &coefficients->half, d + 1, err) < 0)
        return -1;
    if (window_open(&f->window, scan, err) < 0)
        return -1;
    for (size_t i = 0; i < COUNT_OF(coefficients->scratch); i++)
        coefficients->scratch[i] = batch_part(f->window.pieces[i], 0, d + 1);
    return 0;
}

static void start_walk(struct scan *scan, struct polynomial *f)
{
    const wide stride = f->sumset.stride, t = f->first + f->mirrored - f->sumset.size / 2;
    walk_start(&f->walk, scan,
               (struct quadratic){stride / 2 * t * (t + 1), stride * (t + 1), stride});
}

/* A step of it can be long, so it does not queue one behind another. */
static int set_up(struct scan *scan, struct polynomial *f, struct error *err)
{
    f->has_coefficients = coefficients_step(&f->coefficients, scan);
    if (f->has_coefficients) {
        batch_copy(f->prediction, coefficients_predict(&f->coefficients, scan, f->first));
        start_walk(scan, f);
    }
    if (guard_wait(scan->guard, err) < 0)
        return -1;
    return 1;
}

static void fill(struct scan *scan, struct polynomial *f)
{
    const size_t tracks = scan->scheme.tracks;
    const struct batch entries = window_part(&f->window, f->filled, tracks);
    walk_step(&f->walk, entries);
    f->filled += tracks;
    if (f->filled <= 2 * f->mirrored) /* g_(-1-t) = g_t */
        batch_copy(window_part(&f->window, 2 * f->mirrored - f->filled, tracks),
                   batch_spaced(entries, tracks - 1, tracks, -1));
}

static void sum(struct polynomial *f)
{
    const size_t degree = f->sumset.size;
    const size_t count = MIN(f->window.size - degree, f->values - f->summed);
    convolve(&(struct convolution){
        .a = sequence_symmetric(f->coefficients.half),
        .b = window_sequence(&f->window, f->summed, degree + count),
        .out = window_sequence(&f->window, f->summed, count),
        .first = degree,
    });
    f->summed += count;
}

/* One wrong coefficient would void every value, so the first must be as predicted. */
static int absorb(struct scan *scan, struct polynomial *f, struct error *err)
{
    const size_t count = MIN(scan->scheme.tracks, f->summed - f->absorbed);
    const struct batch values = batch_part(scan->spares, 0, count);
    const struct batch products = batch_part(scan->products, 0, count);
    batch_restore(values, window_part(&f->window, f->absorbed, count));
    if (f->absorbed == 0) {
        batch_copy(batch_of(scan->spare), batch_member(values, 0));
        int holds = scan_spare_is(scan, f->prediction, err);
        if (holds <= 0)
            return holds;
    }
    batch_multiply(products, just(products), just(values));

    f->absorbed += count;
    const uint64_t covered = sumset_covered(&f->sumset, f->first + f->absorbed);
    scan->done = MAX(scan->done, MIN(covered, scan->range.end));
    scan->reached = scan->done;
    return 1;
}

static int polynomial_step(struct scan *scan, struct error *err)
{
    struct polynomial *f = scan->state;
    if (!f->has_coefficients)
        return set_up(scan, f, err);
    if (f->filled < MIN(f->absorbed + f->window.size, f->values + f->sumset.size))
        fill(scan, f);
    else if (f->absorbed == f->summed)
        sum(f);
    else
        return absorb(scan, f, err);
    return 1;
}

static int polynomial_check(struct scan *scan, struct error *err)
{
    const struct polynomial *f = scan->state;
    return walk_check(&f->walk, scan, err);
}

/* One window may hold all the values, so the position can stand still for most of the time. */
static double polynomial_headway(const struct scan *scan, const struct costs *costs)
{
    const struct polynomial *f = scan->state;
    const struct value_seconds each = polynomial_value_seconds(&scan->scheme, costs);
    const double set_up = scan->scheme.setup_seconds, values = (double)f->values;
    const uint64_t entries = f->values + f->sumset.size - f->mirrored;
    const double walked = fmin(1, (double)(f->filled - f->mirrored) / (double)entries);
    const double done = set_up * coefficients_fraction(&f->coefficients) +
                        each.walk * walked * values + each.convolve * (double)f->summed +
                        each.absorb * (double)f->absorbed;
    return done / (set_up + (each.walk + each.convolve + each.absorb) * values);
}

static void polynomial_close(struct scan *scan)
{
    free(scan->state);
}

const struct method polynomial_method = {
    .name = "polynomial",
    .plan = polynomial_plan,
    .seconds = polynomial_seconds,
    .open = polynomial_open,
    .step = polynomial_step,
    .check = polynomial_check,
    .close = polynomial_close,
    .headway = polynomial_headway,
};
