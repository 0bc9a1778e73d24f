#include "gpu/prp/adopt.h"

#include <inttypes.h>

#include "gpu/checked/power.h"
#include "gpu/primality.h"
#include "gpu/prp/vault.h"
#include "gpu/residue/mersenne.h"

enum { MAX_BLOCK = 10000 };

static int begin(struct course *course, const char *kind, int dir, uint64_t p, const mpz_t residue,
                 struct error *err)
{
    struct work_setup setup = {.line.exponent = p, .dir = dir};
    if (p < 3 || course_accepts(&setup.line, err) < 0)
        return error_set(err, ERROR_INPUT, "exponent %" PRIu64 " is out of range", p);
    course_init(course, kind, &setup, p);
    course->first_shift = 0;
    if (!course_is_residue(course, residue))
        return error_set(err, ERROR_INPUT, "its residue is zero or out of range");
    return 0;
}

static int finish(struct course *course, struct snapshot *snapshot, struct error *err)
{
    return course_save(course, snapshot, err) < 0 ? -1 : checkpoint_flush(&course->checkpoint, err);
}

int adopt_prp(int dir, uint64_t p, uint64_t iteration, uint64_t block, uint64_t res64,
              unsigned gerbicz_errors, const mpz_t product, struct error *err)
{
    struct course course;
    if (begin(&course, "PRP", dir, p, product, err) < 0)
        return -1;
    if (block == 0 || block > MAX_BLOCK || iteration >= p)
        return error_set(err, ERROR_INPUT, "its iteration or block size is out of range");
    course.guard.errors.gerbicz = gerbicz_errors;

    struct mark mark = {iteration};
    mpz_init_set(mark.value, product);
    struct snapshot *snapshot = course_snapshot(&course, &mark);
    mpz_clear(mark.value);
    json_object_set_new(
        snapshot->fields, "adopted",
        json_pack("{sI sI}", "block", (json_int_t)block, "res64", (json_int_t)res64));
    return finish(&course, snapshot, err);
}

int adopt_recover(const struct snapshot *snapshot, struct mark *mark, struct guard *guard,
                  struct error *err)
{
    const json_t *adopted = json_object_get(snapshot->fields, "adopted");
    uint64_t block = checkpoint_field(adopted, "block");
    if (!adopted)
        return 0;
    if (block == 0 || block > MAX_BLOCK)
        return error_set(err, ERROR_DAMAGED, "its block size is out of range");

    /* G^(2^L) = x_L ... x_k = G x_k / 3, so x_k = 3 G^(2^L - 1). */
    mpz_t exponent, three;
    mpz_init(exponent);
    mpz_init_set_ui(three, 3);
    mersenne_number(exponent, block);
    int rc = guard_open(guard, err) < 0
                 ? -1
                 : power_times(guard, mark->value, mark->value, exponent, three, err);
    mpz_clears(exponent, three, NULL);
    if (rc <= 0)
        return -1;
    if (mpz_get_ui(mark->value) != checkpoint_field(adopted, "res64"))
        return error_set(err, ERROR_DAMAGED, "its Gerbicz product does not give its res64");
    return 1;
}

int adopt_ll(int dir, uint64_t p, uint64_t iteration, const mpz_t s, struct error *err)
{
    struct course course;
    if (begin(&course, "LL", dir, p, s, err) < 0)
        return -1;
    if (iteration > p - 3)
        return error_set(err, ERROR_INPUT, "its iteration is out of range");
    if (ll_was_zeroed(s, p))
        return error_set(err, ERROR_INPUT, "its residue was zeroed by a fault");

    /* The other program may have made no Jacobi check, so nothing but the start is verified. */
    struct mark start = {0};
    mpz_init_set_ui(start.value, 4);
    struct snapshot *snapshot = course_snapshot(&course, &start);
    mpz_clear(start.value);
    json_object_set_new(snapshot->fields, "latest", json_integer((json_int_t)iteration));
    mpz_set(snapshot->numbers[1], s);
    return finish(&course, snapshot, err);
}

int adopt_proof_residue(int dir, uint64_t p, uint64_t iteration, const mpz_t x, struct error *err)
{
    struct course course;
    if (begin(&course, "PRP", dir, p, x, err) < 0)
        return -1;
    struct vault vault = {dir, p};
    mpz_t copy;
    mpz_init_set(copy, x);
    int rc = vault_store(&vault, VAULT_POINT, iteration, copy, 0, err);
    mpz_clear(copy);
    return rc < 0 ? -1 : vault_flush(&vault, err);
}
