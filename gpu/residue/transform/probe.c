#include "gpu/residue/transform/probe.h"

#include <math.h>

#include "base/clock.h"
#include "base/memory.h"
#include "gpu/residue/mersenne.h"

static const unsigned long CHECK_PRIME = 4294967291;
static const double TIMED_SECONDS = 0.03;

/* Dense and irregular, and made in linear time. */
static void scramble(mpz_t number, uint64_t bits)
{
    const mp_size_t count = (mp_size_t)(bits / GMP_NUMB_BITS);
    mp_limb_t *limbs = mpz_limbs_write(number, count), state = 0x9e3779b97f4a7c15;
    for (mp_size_t i = 0; i < count; i++) {
        state ^= state << 13, state ^= state >> 7, state ^= state << 17;
        limbs[i] = state;
    }
    mpz_limbs_finish(number, count);
}

static int square(struct sweeps *sweeps, struct buffer *x, struct error *err)
{
    if (sweeps_columns(sweeps, COLUMNS_SQUARE, x, x, NULL, NULL, err) < 0)
        return -1;
    return sweeps_carry(sweeps, x, false, NOTHING_MORE, err);
}

/* x = (3 a^2 a^2 - 2^bit) - a^4, by the kernels for squaring and those for multiplying. The
 * squarings are in place and in a row, as a test's are, so that they overlap if they can. */
static int compute(struct sweeps *sweeps, struct buffer *x, struct buffer *a, uint64_t bit,
                   struct error *err)
{
    struct buffer *m = sweeps_new_buffer(sweeps, err);
    int rc = !m || sweeps_copy(sweeps, x, a, err) < 0 || square(sweeps, x, err) < 0 ||
             square(sweeps, x, err) < 0 || square(sweeps, a, err) < 0 ||
             sweeps_columns(sweeps, COLUMNS_PREPARE, m, a, NULL, NULL, err) < 0 ||
             sweeps_columns(sweeps, COLUMNS_MULTIPLY, a, a, m, NULL, err) < 0 ||
             sweeps_carry(sweeps, a, true, (struct epilogue){3, true, bit}, err) < 0 ||
             sweeps_subtract(sweeps, x, a, x, err) < 0;
    sweeps_release(sweeps, m);
    return -rc;
}

/* A number of under p / 4 bits has a fourth power that needs no reduction, so the answer can be
 * checked mod a small prime in linear time. Rotating it first makes the product wrap around. */
static int check(struct sweeps *sweeps, uint64_t exponent, struct error *err)
{
    const uint64_t rotation = exponent / 6;
    mpz_t number;
    mpz_init(number);
    scramble(number, exponent / 4 - 1);
    const uint64_t remainder = mpz_fdiv_ui(number, CHECK_PRIME),
                   squared = remainder * remainder % CHECK_PRIME;
    mersenne_shift(number, rotation, exponent);

    struct buffer *a = sweeps_new_buffer(sweeps, err),
                  *x = a ? sweeps_new_buffer(sweeps, err) : NULL;
    float round_off = 0;
    int rc =
        -(!x || sweeps_import(sweeps, a, number, err) < 0 ||
          compute(sweeps, x, a, 4 * rotation, err) < 0 ||
          sweeps_export(sweeps, number, x, err) < 0 || sweeps_wait(sweeps, &round_off, err) < 0);
    mersenne_shift(number, exponent - 4 * rotation, exponent);
    if (rc == 0 && (mpz_fdiv_ui(number, CHECK_PRIME) + 1) % CHECK_PRIME !=
                       squared * squared % CHECK_PRIME * 2 % CHECK_PRIME)
        rc = error_set(err, ERROR_DEVICE, "it gives a wrong answer");

    mpz_clear(number);
    sweeps_release(sweeps, a);
    sweeps_release(sweeps, x);
    return rc;
}

struct sweeps *probe_open(struct device *device, const struct shape *shape, uint64_t exponent,
                          struct error *err)
{
    struct sweeps *sweeps = NULL;
    if (kernels_prepare(device, shape, err) == 0 &&
        (sweeps = sweeps_open(device, shape, exponent, err)) && check(sweeps, exponent, err) == 0)
        return sweeps;
    sweeps_close(sweeps);
    error_context(err, "transform %s", shape_name(shape).text);
    return NULL;
}

/* A shape's sweeps, with something to work on. */
struct rig {
    struct sweeps *sweeps;
    struct buffer *x, *m, *n;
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
    if (step->gets || step->sets)
        return step->gets ? sweeps_export(rig->sweeps, rig->value, rig->x, err)
                          : sweeps_import(rig->sweeps, rig->x, rig->value, err);
    struct buffer *out = step->columns == COLUMNS_PREPARE ? rig->m : rig->x;
    if (step->has_columns &&
        sweeps_columns(rig->sweeps, step->columns, out, rig->x, rig->m, rig->n, err) < 0)
        return -1;
    return step->has_rows ? sweeps_carry(rig->sweeps, rig->x, step->watched, NOTHING_MORE, err) : 0;
}

static double time_steps(struct rig *rig, const struct step *step, unsigned count,
                         struct error *err)
{
    const double start = clock_seconds();
    for (unsigned i = 0; i < count; i++)
        if (run_step(rig, step, err) < 0)
            return -1;
    return sweeps_finish(rig->sweeps, err) < 0 ? -1 : (clock_seconds() - start) / count;
}

/* The best of three runs, after one that builds the kernels and one that sizes the runs. */
static double time_step(struct rig *rig, const struct step *step, struct error *err)
{
    double best = time_steps(rig, step, 1, err) < 0 ? -1 : time_steps(rig, step, 4, err);
    for (int run = 0; run < 3 && best > 0; run++) {
        const double seconds = time_steps(rig, step, (unsigned)(TIMED_SECONDS / best) + 1, err);
        best = run ? fmin(best, seconds) : seconds;
    }
    /* Sweeps that have stalled wait for nothing, and would seem fast. */
    return best > 0 && sweeps_wait(rig->sweeps, &(float){0}, err) == 0 ? best : -1;
}

/* The value is dense, as zeros would draw less power and run faster. */
static int rig_open(struct rig *rig, struct device *device, const struct shape *shape,
                    uint64_t exponent, struct error *err)
{
    *rig = (struct rig){sweeps_open(device, shape, exponent, err)};
    mpz_init(rig->value);
    scramble(rig->value, exponent);
    if (!rig->sweeps || !(rig->x = sweeps_new_buffer(rig->sweeps, err)))
        return -1;
    return sweeps_import(rig->sweeps, rig->x, rig->value, err);
}

static void rig_close(struct rig *rig)
{
    if (rig->sweeps) {
        sweeps_release(rig->sweeps, rig->x);
        sweeps_release(rig->sweeps, rig->m);
        sweeps_release(rig->sweeps, rig->n);
    }
    mpz_clear(rig->value);
    sweeps_close(rig->sweeps);
}

double probe_time(struct device *device, const struct shape *shape, uint64_t exponent,
                  struct error *err)
{
    struct rig rig;
    const double seconds =
        rig_open(&rig, device, shape, exponent, err) < 0 ? -1 : time_step(&rig, &squaring, err);
    rig_close(&rig);
    return seconds;
}

json_t *probe_kernels(struct device *device, const struct shape *shape, uint64_t exponent,
                      struct error *err)
{
    /* A product is timed with the row sweep that must follow it, which is then taken off. */
    const struct step steps[] = {
        {"rows", .has_rows = true},
        {"rows, watched", .has_rows = true, .watched = true},
        {"write a residue", .sets = true},
        squaring,
        {"columns, prepare", COLUMNS_PREPARE, true},
        {"columns, multiply", COLUMNS_MULTIPLY, true, true},
        {"columns, by a difference", COLUMNS_MULTIPLY_DIFFERENCE, true, true},
        {"read a residue", .gets = true},
    };
    struct rig rig;
    struct shape apart = *shape; /* sweeps that overlap have no times of their own */
    apart.overlap = 0;
    bool failed = rig_open(&rig, device, &apart, exponent, err) < 0 ||
                  !(rig.m = sweeps_new_buffer(rig.sweeps, err)) ||
                  !(rig.n = sweeps_new_buffer(rig.sweeps, err));
    json_t *times = json_object();
    double seconds[COUNT_OF(steps)] = {0};
    for (size_t i = 0; i < COUNT_OF(steps) && !failed; i++) {
        seconds[i] = time_step(&rig, &steps[i], err);
        failed = seconds[i] < 0;
        const double rows = steps[i].has_columns && steps[i].has_rows ? seconds[0] : 0;
        json_object_set_new(times, steps[i].name, json_real(1e6 * (seconds[i] - rows)));
    }
    rig_close(&rig);
    const double whole = failed ? -1 : probe_time(device, shape, exponent, err);
    json_object_set_new(times, "a whole squaring", json_real(1e6 * whole));
    if (whole < 0)
        json_decref(times);
    return whole < 0 ? NULL : times;
}
