#include "gpu/prp/points.h"

#include <inttypes.h>

#include "base/log.h"
#include "gpu/residue/mersenne.h"
#include "protocol/proof.h"

enum {
    MAX_POWER_LOST = 2, /* to one damaged point; beyond that it is computed again */
    MAX_REPAIR_GAP = 4, /* in points, back to one that is intact */
};

void points_init(struct points *points, struct course *course, unsigned power)
{
    const uint64_t p = course->guard.exponent;
    *points = (struct points){
        .power = proof_possible_power(p, power),
        .vault = {course->setup.dir, p},
        .course = course,
    };
    chain_init(&points->repair, &course->guard, course_period(course));
}

void points_clear(struct points *points)
{
    vault_close(&points->vault);
    chain_clear(&points->repair);
}

static uint64_t point(const struct points *points, uint64_t index)
{
    return proof_point(points->vault.exponent, points->power, index);
}

static uint64_t last_point(const struct points *points, uint64_t iteration)
{
    return proof_last_point(points->vault.exponent, points->power, iteration);
}

/* The highest power that does without this point. */
static unsigned power_without(const struct points *points, uint64_t index)
{
    return points->power - 1 - (unsigned)__builtin_ctzll(index);
}

void points_adopt(struct points *points, uint64_t iteration)
{
    for (uint64_t index = last_point(points, iteration); index > 0; index--)
        if (!vault_has_point(&points->vault, point(points, index))) {
            points->power = power_without(points, index);
            index = last_point(points, iteration) + 1;
        }
    if (points->power == 0 && points->course->setup.settings.proof_power)
        log_warning("M%" PRIu64 " came without the residues for a proof", points->vault.exponent);
}

uint64_t points_next(const struct points *points, uint64_t iteration)
{
    uint64_t index = last_point(points, iteration) + 1;
    return index >> points->power ? UINT64_MAX : point(points, index);
}

int points_store(struct points *points, struct chain *chain, struct error *err)
{
    uint64_t k = chain->iteration;
    uint64_t shift = mersenne_shift_after(chain->first_shift, k, points->vault.exponent);
    mpz_t value;
    mpz_init(value);
    int rc = chain_peek(chain, value, err);
    if (rc == 0)
        rc = vault_store(&points->vault, VAULT_POINT, k, value, shift, err);
    mpz_clear(value);
    return rc;
}

static bool is_cheap_to_lose(const struct points *points, uint64_t index)
{
    unsigned power = power_without(points, index);
    return power > 0 && power + MAX_POWER_LOST >= points->power;
}

static void lose_point(struct points *points, uint64_t index)
{
    uint64_t iteration = point(points, index);
    points->power = power_without(points, index);
    log_warning("M%" PRIu64 ": the stored residue of iteration %" PRIu64
                " is damaged; the proof's power is now %u",
                points->vault.exponent, iteration, points->power);
}

void points_audit(struct points *points, uint64_t iteration)
{
    uint64_t iterations[VAULT_AUDIT_SIZE];
    size_t count = vault_collect_audit(&points->vault, iterations);
    for (size_t i = 0; i < count; i++) {
        uint64_t index = last_point(points, iterations[i]);
        if (point(points, index) != iterations[i])
            continue;
        if (is_cheap_to_lose(points, index))
            lose_point(points, index);
        else
            log_warning("M%" PRIu64 ": the stored residue of iteration %" PRIu64
                        " is damaged; it will be computed again after the test",
                        points->vault.exponent, iterations[i]);
    }
    if (points->vault.auditor)
        return;
    uint64_t stored = last_point(points, iteration);
    for (count = 0; count < VAULT_AUDIT_SIZE && count < stored; count++) {
        points->audited = points->audited % stored + 1;
        iterations[count] = point(points, points->audited);
    }
    vault_start_audit(&points->vault, iterations, count);
}

/* Starts to compute a point again from one shortly before it. Returns 0 if none is intact. */
static int start_repair(struct points *points, uint64_t index, struct error *err)
{
    mpz_ptr value = points->repair.verified.value;
    for (uint64_t gap = 1; gap <= MAX_REPAIR_GAP && gap <= index; gap++) {
        uint64_t from = point(points, index - gap);
        mpz_set_ui(value, 3);
        if (from == 0 || vault_load(&points->vault, VAULT_POINT, from, value, err) == 0) {
            points->repairing = point(points, index);
            log_warning("M%" PRIu64 ": the stored residue of iteration %" PRIu64
                        " is damaged or unreadable; computing it again from %" PRIu64,
                        points->vault.exponent, points->repairing, from);
            if (chain_start(&points->repair, from, value, err) < 0)
                return -1;
            return 1;
        }
        if (err->kind != ERROR_DAMAGED)
            return -1;
    }
    return 0;
}

int points_advance_repair(struct points *points, struct error *err)
{
    struct chain *chain = &points->repair;
    int rc = chain_advance(chain, points->repairing, course_step_seconds(points->course), err);
    if (rc <= 0)
        return rc;
    chain_rest(chain);
    points->repaired = points->repairing;
    points->repairing = 0;
    return vault_store(&points->vault, VAULT_POINT, points->repaired, chain->verified.value, 0,
                       err);
}

int points_replace_damaged(struct points *points, uint64_t iteration, struct error *err)
{
    uint64_t index = last_point(points, iteration);
    int started = 0;
    if (!is_cheap_to_lose(points, index) && iteration != points->repaired)
        started = start_repair(points, index, err);
    if (started == 0)
        lose_point(points, index);
    return started < 0 ? -1 : 0;
}

int points_replace_unreadable(struct points *points, uint64_t iteration, struct error *err)
{
    const struct error failed_read = *err;
    int started = 0;
    if (iteration != points->repaired)
        started = start_repair(points, last_point(points, iteration), err);
    if (started == 0)
        *err = failed_read;
    return started > 0 ? 0 : -1;
}
