/* A wrong multiplication into the product loses every prime that went in before it, and no identity
 * can tell. So the ring is guarded, and whatever else many primes depend on is computed twice. */
#include "gpu/pm1/stage2.h"

#include <inttypes.h>
#include <math.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "gpu/device/stopwatch.h"

#define BEARABLE_SECONDS 86400

enum { POLYNOMIAL_TRIES = 3 }; /* round-off that repeats gets a longer transform for the last */

void stage2_init(struct stage2 *stage2, struct guard *guard)
{
    *stage2 = (struct stage2){.guard = guard};
    mpz_init_set_ui(stage2->product, 1);
}

static bool is_by_polynomial(const struct stage2 *stage2)
{
    return stage2->scan.scheme.method == &polynomial_method;
}

static void drop_scan(struct stage2 *stage2)
{
    struct scan *scan = &stage2->scan;
    if (scan->state)
        scan->scheme.method->close(scan);
    *scan = (struct scan){
        .range = stage2->range,
        .scheme = scan->scheme,
        .done = stage2->done,
        .reached = stage2->done,
        .guard = stage2->guard,
    };
}

void stage2_release(struct stage2 *stage2)
{
    guard_close(stage2->guard);
    drop_scan(stage2);
}

void stage2_clear(struct stage2 *stage2)
{
    stage2_release(stage2);
    mpz_clear(stage2->product);
}

/* Chooses a scheme for the rest of the range. */
static void plan(struct stage2 *stage2, const struct costs *costs)
{
    struct scan *scan = &stage2->scan;
    scheme_choose(&scan->scheme, costs, &stage2->range, stage2->done);
    if (scan->scheme.multiplier != stage2->range.multiplier) {
        stage2->range.multiplier = scan->scheme.multiplier;
        stage2->done = range_origin(&stage2->range);
    }
    drop_scan(stage2);
    stage2->planned_with = *costs;
    stage2->began_at = stage2->timed_from = stage2->done;
}

/* Makes ready for a scan from the verified state, on a ring that holds nothing. */
static void start_over(struct stage2 *stage2)
{
    stage2_release(stage2);
    plan(stage2, &stage2->costs);
    const struct scheme *scheme = &stage2->scan.scheme;
    struct ring_options *options = &stage2->guard->options;
    options->guarded = true;
    options->in_convoy = false;
    options->terms = scheme->terms;
    options->batch = is_by_polynomial(stage2) ? stage2->costs.full_batch : 0;
    options->tune = TUNE_NEVER; /* a table cannot move to a better shape */
    stage2->setup_seconds = stage2->scan_seconds = 0;
}

void stage2_start(struct stage2 *stage2, const mpz_t y, const struct costs *costs)
{
    stage2->y = y;
    stage2->costs = *costs;
    start_over(stage2);
}

static void announce(struct stage2 *stage2)
{
    const struct scheme *scheme = &stage2->scan.scheme;
    const struct ring *ring = stage2->guard->ring;
    stage2->facts = (struct stage2_facts){.stride = scheme->stride};
    if (is_by_polynomial(stage2)) {
        stage2->facts.half_degree = scheme->degree / 2;
        stage2->facts.window = scheme->window;
        stage2->facts.fft_length = ring_length(ring);
    }
    log_info("M%" PRIu64 ": stage 2 by %s, with a stride of %" PRIu64 " and a table of %s, on %s",
             stage2->guard->exponent, scheme->method->name, scheme->stride,
             text_size((double)(scheme->entries * ring_register_size(ring))).chars,
             ring_describe(ring));
}

static int open_scan(struct stage2 *stage2, struct error *err)
{
    struct guard *guard = stage2->guard;
    struct scan *scan = &stage2->scan;
    if (guard_open(guard, err) < 0)
        return -1;

    /* Only now is the size of a register certain. */
    const struct costs costs = costs_on_ring(&stage2->costs, guard->ring, guard->options.terms);
    plan(stage2, &costs);
    announce(stage2);
    if (scan_prepare(scan, stage2->y, stage2->product, err) < 0)
        return -1;
    if (scan->scheme.method->open(scan, err) < 0)
        return -1;
    return 1;
}

/* A card that had room for nothing at all says nothing of what it will have. */
static bool can_shrink(const struct stage2 *stage2)
{
    const struct scan *scan = &stage2->scan;
    return scan->allocated > 0 && scan->scheme.entries > 1;
}

/* Of the allocation that failed, about half might have been had. */
static void shrink(struct stage2 *stage2)
{
    const struct scan *scan = &stage2->scan;
    const uint64_t had = (scan->allocated + scan->refused / 2) * stage2->planned_with.register_size;
    stage2->costs.memory = guard_less_memory(stage2->guard, stage2->costs.memory, had);
}

/* Pairs need neither the polynomial's kernel nor its transform, should either be what fails. But a
 * long range is better left to another try or another card. Returns whether they take over. */
static bool fall_back_on_pairs(struct stage2 *stage2, const char *why)
{
    struct scheme scheme;
    if (pairing_method.plan(&scheme, &stage2->costs, &stage2->range, stage2->done) >
        BEARABLE_SECONDS)
        return false;
    log_warning("M%" PRIu64 ": %s; stage 2 goes on by pairs", stage2->guard->exponent, why);
    stage2->costs.max_terms = 0;
    return true;
}

/* After an error. Returns 0 if there is something left to try, and -1 if not. */
static int recover(struct stage2 *stage2, const struct error *err)
{
    const bool by_polynomial = is_by_polynomial(stage2);
    if (err->kind == ERROR_MEMORY && can_shrink(stage2)) {
        shrink(stage2);
    } else if (by_polynomial && !stage2->has_failed_before) {
        log_warning("M%" PRIu64 ": %s; going back to verified work", stage2->guard->exponent,
                    err->text);
        stage2->has_failed_before = true;
    } else if (!by_polynomial || !fall_back_on_pairs(stage2, err->text)) {
        return -1;
    }
    start_over(stage2);
    return 0;
}

/* Returns 1, or 0 if the arithmetic was found wrong, or -1. */
static int step(struct stage2 *stage2, struct error *err)
{
    struct scan *scan = &stage2->scan;
    if (!scan->state)
        return open_scan(stage2, err);
    return scan->scheme.method->step(scan, err);
}

static int roll_back(struct stage2 *stage2, enum fault fault, struct error *err)
{
    if (guard_wait(stage2->guard, err) < 0 ||
        guard_fail(stage2->guard, fault, stage2->scan.reached, err) < 0)
        return -1;
    if (is_by_polynomial(stage2) && stage2->guard->failures >= POLYNOMIAL_TRIES)
        fall_back_on_pairs(stage2, "the polynomial keeps failing");
    start_over(stage2);
    return 0;
}

static int commit(struct stage2 *stage2, mpz_t product, struct error *err)
{
    struct guard *guard = stage2->guard;
    mpz_swap(stage2->product, product);
    stage2->done = stage2->scan.done;
    stage2->has_failed_before = false;
    if (stage2->done == stage2->range.end) {
        stage2_release(stage2);
        return 0;
    }
    if (guard_pass(guard, stage2->done, err) < 0)
        return -1;
    if (!stage2->scan.base) /* the ring was replaced */
        start_over(stage2);
    return 0;
}

static int check_and_commit(struct stage2 *stage2, mpz_t product, struct error *err)
{
    struct guard *guard = stage2->guard;
    struct scan *scan = &stage2->scan;
    double began = stopwatch_seconds();
    int holds = scan->scheme.method->check(scan, err);
    stage2->setup_seconds += stopwatch_seconds() - began;
    if (holds < 0)
        return -1;
    if (scan_get_product(scan, product, err) < 0 || guard_wait(guard, err) < 0)
        return -1;

    if (mpz_sgn(product) == 0 && guard->exponent >= STAGE2_ZERO_IS_TRUE_BELOW)
        return roll_back(stage2, FAULT_ZERO, err);
    if (!holds || guard_is_suspect(guard))
        return roll_back(stage2, FAULT_MISMATCH, err);
    return commit(stage2, product, err);
}

int stage2_check(struct stage2 *stage2, struct error *err)
{
    if (stage2->scan.done == stage2->done)
        return 0;
    mpz_t product;
    mpz_init(product);
    int rc = check_and_commit(stage2, product, err);
    mpz_clear(product);
    return rc;
}

bool stage2_is_set_up(const struct stage2 *stage2)
{
    return stage2->scan.reached > stage2->began_at;
}

/* Until the time is up, or the set-up or the range ends. It returns as `step` does. */
static int run_until(struct stage2 *stage2, double deadline, struct error *err)
{
    bool was_set_up = stage2_is_set_up(stage2);
    int rc = step(stage2, err);
    while (rc > 0 && stage2->scan.done < stage2->range.end &&
           stage2_is_set_up(stage2) == was_set_up && clock_seconds() < deadline)
        rc = step(stage2, err);
    if (rc >= 0 && stage2->guard->ring && guard_wait(stage2->guard, err) < 0)
        return -1;
    return rc;
}

int stage2_advance(struct stage2 *stage2, double seconds, struct error *err)
{
    struct guard *guard = stage2->guard;
    double began = stopwatch_seconds();
    bool was_set_up = stage2_is_set_up(stage2);
    int rc = run_until(stage2, clock_seconds() + seconds, err);
    if (rc < 0)
        return recover(stage2, err);
    if (was_set_up) {
        stage2->scan_seconds += stopwatch_seconds() - began;
    } else {
        stage2->setup_seconds += stopwatch_seconds() - began;
        stage2->timed_from = stage2->scan.reached;
    }

    if (rc == 0 || guard_is_suspect(guard))
        return roll_back(stage2, FAULT_MISMATCH, err);
    bool is_due = stage2->scan.done == stage2->range.end || guard_is_strained(guard);
    if (is_due && stage2_check(stage2, err) < 0)
        return -1;
    return stage2->done == stage2->range.end;
}

static uint64_t position(const struct stage2 *stage2)
{
    return MAX(stage2->scan.reached, stage2->done);
}

static double fraction_at(const struct stage2 *stage2, uint64_t done)
{
    const uint64_t origin = range_origin(&stage2->range);
    return (double)(done - origin) / (double)(stage2->range.end - origin);
}

double stage2_fraction_saved(const struct stage2 *stage2)
{
    return fraction_at(stage2, MAX(stage2->scan.done, stage2->done));
}

static bool tells_headway(const struct stage2 *stage2)
{
    return stage2->scan.state && stage2->scan.scheme.method->headway;
}

static double headway(const struct stage2 *stage2)
{
    return stage2->scan.scheme.method->headway(&stage2->scan, &stage2->planned_with);
}

double stage2_fraction(const struct stage2 *stage2)
{
    if (!tells_headway(stage2))
        return stage2_fraction_saved(stage2);
    const double before = fraction_at(stage2, stage2->began_at);
    return fmax(before + (1 - before) * headway(stage2), stage2_fraction_saved(stage2));
}

/* The time to scan from here to the end: what the costs say, scaled by how they have held. */
static double seconds_from(const struct stage2 *stage2, uint64_t from)
{
    const struct scheme *scheme = &stage2->scan.scheme;
    const struct prime_range *range = &stage2->range;
    double expected =
        scheme->method->seconds(scheme, &stage2->planned_with, range, from, range->end);
    if (stage2->scan_seconds == 0 || position(stage2) <= stage2->timed_from)
        return expected;
    return expected * stage2->scan_seconds /
           scheme->method->seconds(scheme, &stage2->planned_with, range, stage2->timed_from,
                                   position(stage2));
}

/* The first steps say little, as they build kernels. So the pace counts one set-up that went as
 * expected, beside the time spent. */
static double seconds_left_by_headway(const struct stage2 *stage2)
{
    const struct scheme *scheme = &stage2->scan.scheme;
    const double set_up = scheme->setup_seconds;
    const double expected =
        set_up + scheme->method->seconds(scheme, &stage2->planned_with, &stage2->range,
                                         stage2->began_at, stage2->range.end);
    const double expected_so_far = headway(stage2) * expected;
    const double spent = stage2->setup_seconds + stage2->scan_seconds;
    return (expected - expected_so_far) * (spent + set_up) / (expected_so_far + set_up);
}

double stage2_seconds_left(const struct stage2 *stage2)
{
    if (tells_headway(stage2))
        return seconds_left_by_headway(stage2);
    double setup = fmax(0, stage2->scan.scheme.setup_seconds - stage2->setup_seconds);
    return (stage2_is_set_up(stage2) ? 0 : setup) + seconds_from(stage2, position(stage2));
}

double stage2_seconds_in_all(const struct stage2 *stage2)
{
    double setup =
        stage2_is_set_up(stage2) ? stage2->setup_seconds : stage2->scan.scheme.setup_seconds;
    uint64_t skipped = stage2->timed_from - stage2->began_at;
    return setup + seconds_from(stage2, range_origin(&stage2->range) + skipped);
}
