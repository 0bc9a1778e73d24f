#include "gpu/residue/transform/timing.h"

#include <math.h>

#include "base/clock.h"
#include "base/memory.h"
#include "gpu/residue/convoy.h"
#include "gpu/residue/transform/exercise.h"
#include "gpu/residue/transform/haul.h"

static const double TIMED_SECONDS = 0.03;

/* A shape's sweeps, with something to work on. Only products need m and n. */
struct rig {
    struct sweeps *sweeps;
    struct batch x, m, n;
    mpz_t value;
};

/* What is timed: a column sweep, a row sweep or both, or else a transfer. */
struct step {
    const char *name;
    enum column_mode columns;
    bool has_columns, has_rows, watched, gets, sets;
};

static const struct step squaring = {"columns, square", COLUMNS_SQUARE, true, true};

static int run_step(struct rig *rig, const struct step *step, struct error *err)
{
    if (step->gets)
        return sweeps_export(rig->sweeps, &rig->value, rig->x, err);
    if (step->sets)
        return sweeps_import(rig->sweeps, rig->x, &rig->value, err);
    const struct batch out = step->columns == COLUMNS_PREPARE ? rig->m : rig->x;
    struct sum m = NO_SUM;
    if (step->columns == COLUMNS_MULTIPLY)
        m = just(rig->m);
    if (step->columns == COLUMNS_MULTIPLY_SUM)
        m = minus(rig->m, rig->n);
    if (step->has_columns &&
        sweeps_columns(rig->sweeps, step->columns, out, just(rig->x), m, err) < 0)
        return -1;
    if (step->has_rows)
        return sweeps_carry(rig->sweeps, rig->x, step->watched, NOTHING_MORE, err);
    return 0;
}

static double mean_seconds(struct rig *rig, const struct step *step, unsigned count,
                           struct error *err)
{
    const double start = clock_seconds();
    for (unsigned i = 0; i < count; i++)
        if (run_step(rig, step, err) < 0)
            return -1;
    if (sweeps_finish(rig->sweeps, err) < 0)
        return -1;
    return (clock_seconds() - start) / count / (double)rig->x.count;
}

/* The best of three runs, after one that builds the kernels and one that sizes the runs. */
static double best_seconds(struct rig *rig, const struct step *step, struct error *err)
{
    if (mean_seconds(rig, step, 1, err) < 0)
        return -1;
    const double rough = mean_seconds(rig, step, 4, err);
    if (rough < 0)
        return -1;
    double best = INFINITY;
    for (int run = 0; run < 3 && best > 0; run++)
        best = fmin(best, mean_seconds(rig, step,
                                       (unsigned)(TIMED_SECONDS / rough / (double)rig->x.count) + 1,
                                       err));
    /* Sweeps that have stalled wait for nothing, and would seem fast. */
    if (best < 0 || sweeps_wait(rig->sweeps, &(float){0}, err) < 0)
        return -1;
    return best;
}

/* The value is dense, as zeros would draw less power and run faster. Close it even if this fails.
 */
static int rig_open(struct rig *rig, struct device *device, const struct shape *shape,
                    uint64_t exponent, struct error *err)
{
    *rig = (struct rig){sweeps_open(device, shape, exponent, err)};
    mpz_init(rig->value);
    if (!rig->sweeps)
        return -1;
    if (sweeps_new_batch(rig->sweeps, &rig->x, shape_members(shape), err) < 0)
        return -1;
    exercise_number(rig->value, exponent);
    return exercise_fill(rig->sweeps, rig->x, &rig->value, err);
}

static void rig_close(struct rig *rig)
{
    if (rig->sweeps) {
        sweeps_free_batch(rig->sweeps, rig->x);
        sweeps_free_batch(rig->sweeps, rig->m);
        sweeps_free_batch(rig->sweeps, rig->n);
    }
    mpz_clear(rig->value);
    sweeps_close(rig->sweeps);
}

double timing_of_squaring(struct device *device, const struct shape *shape, uint64_t exponent,
                          struct error *err)
{
    struct rig rig;
    double seconds = -1;
    if (rig_open(&rig, device, shape, exponent, err) == 0)
        seconds = best_seconds(&rig, &squaring, err);
    rig_close(&rig);
    return seconds;
}

/* The best of a few hauls. The first two are not replayed, and the second records the rest. A CPU
 * has no such waits as a whole haul is to spread, and would take long. */
static double best_haul(struct haul *haul, size_t tests, bool on_gpu, struct error *err)
{
    enum { HAULS = 5, SHORT_HAUL = 4 };
    struct order orders[CONVOY_MAX_SEATS] = {0};
    double best = INFINITY;
    for (int i = 0; i < HAULS; i++) {
        for (size_t seat = 0; seat < tests; seat++)
            orders[seat] = (struct order){(uint32_t)seat, on_gpu && i > 0 ? HAUL : SHORT_HAUL};
        const double start = clock_seconds();
        if (haul_start(haul, orders, tests, 1, err) < 0 || haul_finish(haul, err) < 0 ||
            haul_outcome(haul, 0, &(float){0}, err) < 0)
            return -1;
        best = fmin(best, (clock_seconds() - start) / orders[0].squarings / (double)tests);
    }
    return best;
}

static int fill_seats(struct haul *haul, size_t tests, struct rig *rig, uint64_t exponent,
                      struct error *err)
{
    int rc = sweeps_drain(rig->sweeps, err);
    for (size_t seat = 0; seat < tests && rc == 0; seat++) {
        haul_seat(haul, seat, exponent);
        rc = haul_board(haul, seat, rig->x, err);
    }
    return rc;
}

double timing_of_convoy(struct device *device, const struct shape *shape, size_t tests,
                        uint64_t exponent, struct error *err)
{
    struct rig rig;
    struct haul *haul = NULL;
    double seconds = -1;
    if (rig_open(&rig, device, shape, exponent, err) == 0)
        haul = haul_open(device, *shape, tests, err);
    if (haul && fill_seats(haul, tests, &rig, exponent, err) == 0)
        seconds = best_haul(haul, tests, device->info.is_gpu, err);
    haul_close(haul);
    rig_close(&rig);
    return seconds;
}

/* A product is timed with the row sweep that must follow it, which is then taken off. */
static int time_each_step(json_t *times, struct rig *rig, struct error *err)
{
    const struct step steps[] = {
        {"rows", .has_rows = true},
        {"rows, watched", .has_rows = true, .watched = true},
        {"write a residue", .sets = true},
        squaring,
        {"columns, prepare", COLUMNS_PREPARE, true},
        {"columns, multiply", COLUMNS_MULTIPLY, true, true},
        {"columns, by a difference", COLUMNS_MULTIPLY_SUM, true, true},
        {"read a residue", .gets = true},
    };
    if (sweeps_new_batch(rig->sweeps, &rig->m, 1, err) < 0 ||
        sweeps_new_batch(rig->sweeps, &rig->n, 1, err) < 0)
        return -1;

    double rows = 0;
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        double seconds = best_seconds(rig, &steps[i], err);
        if (seconds < 0)
            return -1;
        if (i == 0)
            rows = seconds;
        if (steps[i].has_columns && steps[i].has_rows)
            seconds -= rows;
        json_object_set_new(times, steps[i].name, json_real(1e6 * seconds));
    }
    return 0;
}

json_t *timing_of_kernels(struct device *device, const struct shape *shape, uint64_t exponent,
                          struct error *err)
{
    struct shape apart = *shape; /* sweeps that overlap have no times of their own */
    apart.overlap = OVERLAP_NONE;
    json_t *times = json_object();
    struct rig rig;
    int rc = rig_open(&rig, device, &apart, exponent, err);
    if (rc == 0)
        rc = time_each_step(times, &rig, err);
    rig_close(&rig);

    const double whole = rc == 0 ? timing_of_squaring(device, shape, exponent, err) : -1;
    if (whole < 0) {
        json_decref(times);
        return NULL;
    }
    json_object_set_new(times, "a whole squaring", json_real(1e6 * whole));
    return times;
}
