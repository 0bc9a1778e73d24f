#include "gpu/prp/adopt.h"

#include "base/field.h"
#include "gpu/checked/power.h"
#include "gpu/prp/vault.h"
#include "gpu/prp/verdict.h"
#include "gpu/residue/mersenne.h"

enum { MAX_BLOCK = 10000 };

static int begin(struct course *course, int dir, const struct workline *line,
                 const struct work_adoption *saved, struct error *err)
{
    if (course_adopt(course, dir, line, saved->value, err) < 0)
        return -1;
    if (!verdict_comes_from_squarings(line))
        return error_set(err, ERROR_INPUT, "it does not serve a cofactor test of residue type %u",
                         line->residue_type);
    return 0;
}

int adopt_checkpoint(int dir, const struct workline *line, const struct work_adoption *saved,
                     struct error *err)
{
    struct course course;
    if (begin(&course, dir, line, saved, err) < 0)
        return -1;
    if (saved->block == 0 || saved->block > MAX_BLOCK || saved->iteration >= line->exponent)
        return error_set(err, ERROR_INPUT, "its iteration or block size is out of range");
    course.guard.errors.gerbicz = saved->errors;

    struct mark mark = {saved->iteration};
    mpz_init_set(mark.value, saved->value);
    struct snapshot *snapshot = course_snapshot(&course, &mark);
    mpz_clear(mark.value);
    json_object_set_new(
        snapshot->fields, "adopted",
        json_pack("{sI sI}", "block", (json_int_t)saved->block, "res64", (json_int_t)saved->res64));
    return course_save_durably(&course, snapshot, err);
}

int adopt_recover(const struct snapshot *snapshot, struct mark *mark, struct guard *guard,
                  struct error *err)
{
    const json_t *adopted = json_object_get(snapshot->fields, "adopted");
    uint64_t block = field_integer(adopted, "block");
    if (!adopted)
        return 0;
    if (block == 0 || block > MAX_BLOCK)
        return error_set(err, ERROR_DAMAGED, "its block size is out of range");

    if (guard_open(guard, err) < 0)
        return -1;

    /* G^(2^L) = x_L ... x_k = G x_k / 3, so x_k = 3 G^(2^L - 1). */
    mpz_t exponent, three;
    mpz_init(exponent);
    mpz_init_set_ui(three, 3);
    mersenne_number(exponent, block);
    int rc = power_times(guard, mark->value, mark->value, exponent, three, err);
    mpz_clears(exponent, three, NULL);
    if (rc <= 0)
        return -1;
    if (mpz_get_ui(mark->value) != (uint64_t)field_integer(adopted, "res64"))
        return error_set(err, ERROR_DAMAGED, "its Gerbicz product does not give its res64");
    return 1;
}

int adopt_proof_residue(int dir, const struct workline *line, const struct work_adoption *saved,
                        struct error *err)
{
    struct course course;
    if (begin(&course, dir, line, saved, err) < 0)
        return -1;
    struct vault vault = {dir, line->exponent};
    mpz_t copy;
    mpz_init_set(copy, saved->value);
    int rc = vault_store(&vault, VAULT_WAYPOINT, saved->iteration, copy, 0, err);
    mpz_clear(copy);
    if (rc < 0)
        return -1;
    return vault_flush(&vault, err);
}
