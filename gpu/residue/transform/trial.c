#include "gpu/residue/transform/trial.h"

#include <math.h>

#include "base/clock.h"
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

static int square(struct sweeps *sweeps, cl_mem x, cl_mem a, struct error *err)
{
    if (sweeps_columns(sweeps, COLUMNS_SQUARE, x, a, a, a, err) < 0)
        return -1;
    return sweeps_carry(sweeps, x, false, NOTHING_MORE, err);
}

/* x = 3 a a - a^2, by the kernels for squaring and those for multiplying. */
static int compute(struct sweeps *sweeps, cl_mem x, cl_mem a, struct error *err)
{
    cl_mem product = sweeps_new_buffer(sweeps, err);
    int rc = !product || sweeps_columns(sweeps, COLUMNS_PREPARE, x, a, a, a, err) < 0 ||
             sweeps_columns(sweeps, COLUMNS_MULTIPLY, product, a, x, x, err) < 0 ||
             sweeps_carry(sweeps, product, true, (struct epilogue){.factor = 3}, err) < 0 ||
             square(sweeps, x, a, err) < 0 || sweeps_subtract(sweeps, x, product, x, err) < 0;
    if (product)
        clReleaseMemObject(product);
    return -rc;
}

/* A number of under p / 2 bits has a square that needs no reduction, so the answer can be checked
 * mod a small prime in linear time. Rotating it first makes the product wrap around. */
static int check(struct sweeps *sweeps, uint64_t exponent, struct error *err)
{
    const uint64_t rotation = exponent / 3;
    mpz_t number;
    mpz_init(number);
    scramble(number, exponent / 2 - 2);
    const uint64_t remainder = mpz_fdiv_ui(number, CHECK_PRIME);
    mersenne_shift(number, rotation, exponent);

    cl_mem a = sweeps_new_buffer(sweeps, err), x = a ? sweeps_new_buffer(sweeps, err) : NULL;
    float round_off = 0;
    int rc =
        -(!x || sweeps_import(sweeps, a, number, err) < 0 || compute(sweeps, x, a, err) < 0 ||
          sweeps_export(sweeps, number, x, err) < 0 || sweeps_wait(sweeps, &round_off, err) < 0);
    mersenne_shift(number, exponent - 2 * rotation, exponent);
    if (rc == 0 &&
        mpz_fdiv_ui(number, CHECK_PRIME) != remainder * remainder % CHECK_PRIME * 2 % CHECK_PRIME)
        rc = error_set(err, ERROR_DEVICE, "it gives a wrong answer");

    mpz_clear(number);
    if (a)
        clReleaseMemObject(a);
    if (x)
        clReleaseMemObject(x);
    return rc;
}

struct sweeps *trial_open(struct device *device, const struct shape *shape, uint64_t exponent,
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

static double time_squarings(struct sweeps *sweeps, cl_mem x, unsigned count, struct error *err)
{
    const double start = clock_seconds();
    for (unsigned i = 0; i < count; i++)
        if (square(sweeps, x, x, err) < 0)
            return -1;
    return sweeps_finish(sweeps, err) < 0 ? -1 : (clock_seconds() - start) / count;
}

double trial_time(struct device *device, const struct shape *shape, uint64_t exponent,
                  struct error *err)
{
    struct sweeps *sweeps = sweeps_open(device, shape, exponent, err);
    cl_mem x = sweeps ? sweeps_new_buffer(sweeps, err) : NULL;
    mpz_t three;
    mpz_init_set_ui(three, 3);

    /* Squaring 3 fills the residue within 32 steps. Zeros would draw less power, and run faster. */
    double seconds =
        x && sweeps_import(sweeps, x, three, err) == 0 ? time_squarings(sweeps, x, 32, err) : -1;
    for (int round = 0; round < 3 && seconds > 0; round++) {
        const double now = time_squarings(sweeps, x, (unsigned)(TIMED_SECONDS / seconds) + 1, err);
        seconds = round ? fmin(seconds, now) : now;
    }

    mpz_clear(three);
    if (x)
        clReleaseMemObject(x);
    sweeps_close(sweeps);
    return seconds;
}
