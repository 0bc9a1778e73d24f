#include "gpu/residue/transform/probe.h"

#include "base/memory.h"
#include "gpu/residue/mersenne.h"
#include "gpu/residue/transform/exercise.h"
#include "gpu/residue/transform/stress.h"

static const unsigned long CHECK_PRIME = 4294967291;

enum { A, X, MULTIPLICAND, REGISTERS };

/* Takes a to (3 a^2 a^2 - 2^bit) - a^4, by the kernels for squaring and those for multiplying. */
static int compute(struct sweeps *sweeps, const struct batch *registers, mpz_t *number,
                   uint64_t bit, struct error *err)
{
    const struct batch a = registers[A], x = registers[X], m = registers[MULTIPLICAND];
    if (exercise_fill(sweeps, a, number, err) < 0)
        return -1;

    if (sweeps_copy(sweeps, x, a, err) < 0 || exercise_square(sweeps, x, 2, err) < 0)
        return -1;

    if (exercise_square(sweeps, a, 1, err) < 0)
        return -1;
    if (sweeps_columns(sweeps, COLUMNS_PREPARE, m, just(a), NO_SUM, err) < 0)
        return -1;
    if (sweeps_columns(sweeps, COLUMNS_MULTIPLY, a, just(a), just(m), err) < 0)
        return -1;
    if (sweeps_carry(sweeps, a, true, (struct epilogue){3, true, bit}, err) < 0)
        return -1;

    if (sweeps_add(sweeps, x, minus(a, x), err) < 0)
        return -1;
    if (sweeps_export(sweeps, number, batch_member(x, x.count - 1), err) < 0)
        return -1;
    return sweeps_wait(sweeps, &(float){0}, err);
}

/* A number of under p / 4 bits has a fourth power that needs no reduction, so an answer can be
 * checked mod a small prime in linear time. Rotating it first makes the product wrap around. */
struct question {
    uint64_t exponent, rotation;
    uint64_t fourth_power; /* mod CHECK_PRIME */
    mpz_t number;          /* rotated; and then the answer */
};

static void ask(struct question *question, uint64_t exponent)
{
    *question = (struct question){exponent, exponent / 6};
    mpz_init(question->number);
    exercise_number(question->number, exponent / 4 - 1);
    const uint64_t remainder = mpz_fdiv_ui(question->number, CHECK_PRIME);
    const uint64_t squared = remainder * remainder % CHECK_PRIME;
    question->fourth_power = squared * squared % CHECK_PRIME;
    mersenne_shift(question->number, question->rotation, exponent);
}

/* Ends the question, whose working returned `rc`. The answer should be factor a^4 - subtrahend. */
static int mark(struct question *question, int rc, unsigned factor, unsigned subtrahend,
                struct error *err)
{
    const uint64_t expected =
        (question->fourth_power * factor + CHECK_PRIME - subtrahend) % CHECK_PRIME;
    mersenne_shift(question->number, question->exponent - 4 * question->rotation,
                   question->exponent);
    if (rc == 0 && mpz_fdiv_ui(question->number, CHECK_PRIME) != expected)
        rc = error_set(err, ERROR_DEVICE, "it gives a wrong answer");
    mpz_clear(question->number);
    return rc;
}

static int check_answer(struct sweeps *sweeps, const struct batch *registers, uint64_t exponent,
                        struct error *err)
{
    struct question question;
    ask(&question, exponent);
    const int rc = compute(sweeps, registers, &question.number, 4 * question.rotation, err);
    return mark(&question, rc, 2, 1, err);
}

static int check(struct sweeps *sweeps, uint64_t exponent, struct error *err)
{
    struct batch registers[REGISTERS] = {0};
    int rc = 0;
    for (size_t i = 0; i < REGISTERS && rc == 0; i++)
        rc = sweeps_new_batch(sweeps, &registers[i], shape_members(sweeps_shape(sweeps)), err);
    if (rc == 0)
        rc = check_answer(sweeps, registers, exponent, err);
    for (size_t i = 0; i < REGISTERS; i++)
        sweeps_free_batch(sweeps, registers[i]);
    return rc;
}

static struct sweeps *open_checked(struct device *device, const struct shape *shape,
                                   uint64_t exponent, struct error *err)
{
    if (kernels_prepare(device, shape, err) < 0)
        return NULL;
    struct sweeps *sweeps = sweeps_open(device, shape, exponent, err);
    if (!sweeps)
        return NULL;
    int rc = check(sweeps, exponent, err);
    if (rc == 0 && shape->overlap == OVERLAP_STAMPS)
        rc = stress_stamps(device, sweeps, exponent, err);
    if (rc == 0)
        return sweeps;
    sweeps_close(sweeps);
    return NULL;
}

struct sweeps *probe_open(struct device *device, const struct shape *shape, uint64_t exponent,
                          struct error *err)
{
    struct sweeps *sweeps = open_checked(device, shape, exponent, err);
    if (!sweeps)
        error_context(err, "transform %s", shape_name(shape).text);
    return sweeps;
}

/* Takes a to 3 (a^2)^2. */
static int travel(struct sweeps *sweeps, struct seat *seat, struct batch x, mpz_t *number,
                  struct error *err)
{
    static const struct itinerary itinerary = {2, {1 << 1}};
    if (sweeps_import(sweeps, x, number, err) < 0 || sweeps_drain(sweeps, err) < 0)
        return -1;
    if (depot_travel(seat, x, &itinerary, &(float){0}, err) < 0)
        return -1;
    return sweeps_export(sweeps, number, x, err);
}

static int check_seat(struct sweeps *sweeps, struct seat *seat, uint64_t exponent,
                      struct error *err)
{
    struct batch x;
    if (sweeps_new_batch(sweeps, &x, 1, err) < 0)
        return -1;
    struct question question;
    ask(&question, exponent);
    const int rc = travel(sweeps, seat, x, &question.number, err);
    sweeps_free_batch(sweeps, x);
    return mark(&question, rc, 3, 0, err);
}

struct seat *probe_take_seat(struct device *device, struct sweeps *sweeps, uint64_t exponent,
                             struct error *err)
{
    struct seat *seat = depot_take_seat(device, sweeps_shape(sweeps), exponent, err);
    if (seat && check_seat(sweeps, seat, exponent, err) == 0)
        return seat;
    depot_leave_seat(seat);
    error_context(err, "a convoy of transform %s", shape_name(sweeps_shape(sweeps)).text);
    return NULL;
}
