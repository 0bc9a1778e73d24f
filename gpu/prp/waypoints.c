#include "gpu/prp/waypoints.h"

#include <inttypes.h>

#include "base/log.h"
#include "gpu/residue/mersenne.h"
#include "protocol/proof.h"

enum {
    MAX_POWER_LOST = 2, /* to one damaged waypoint; beyond that it is computed again */
    MAX_REPAIR_GAP = 4, /* in waypoints, back to one that is intact */
};

void waypoints_init(struct waypoints *waypoints, struct course *course, unsigned power)
{
    const uint64_t p = course->guard.exponent;
    *waypoints = (struct waypoints){
        .power = proof_possible_power(p, power),
        .vault = {course->setup.dir, p},
        .course = course,
    };
    chain_init(&waypoints->repair, &course->guard, course_period(course));
}

void waypoints_clear(struct waypoints *waypoints)
{
    vault_close(&waypoints->vault);
    chain_clear(&waypoints->repair);
}

static uint64_t waypoint(const struct waypoints *waypoints, uint64_t index)
{
    return proof_waypoint(waypoints->vault.exponent, waypoints->power, index);
}

static uint64_t last_waypoint(const struct waypoints *waypoints, uint64_t iteration)
{
    return proof_last_waypoint(waypoints->vault.exponent, waypoints->power, iteration);
}

/* The highest power that does without this waypoint. */
static unsigned power_without(const struct waypoints *waypoints, uint64_t index)
{
    return waypoints->power - 1 - (unsigned)__builtin_ctzll(index);
}

void waypoints_adopt(struct waypoints *waypoints, uint64_t iteration)
{
    for (uint64_t index = last_waypoint(waypoints, iteration); index > 0; index--)
        if (!vault_has_waypoint(&waypoints->vault, waypoint(waypoints, index))) {
            waypoints->power = power_without(waypoints, index);
            index = last_waypoint(waypoints, iteration) + 1;
        }
    if (waypoints->power == 0 && waypoints->course->setup.settings.proof_power)
        log_warning("M%" PRIu64 " came without the residues for a proof",
                    waypoints->vault.exponent);
}

uint64_t waypoints_next(const struct waypoints *waypoints, uint64_t iteration)
{
    uint64_t index = last_waypoint(waypoints, iteration) + 1;
    return index >> waypoints->power ? UINT64_MAX : waypoint(waypoints, index);
}

int waypoints_store(struct waypoints *waypoints, struct chain *chain, struct error *err)
{
    uint64_t k = chain->iteration;
    uint64_t shift = mersenne_shift_after(chain->first_shift, k, waypoints->vault.exponent);
    mpz_t value;
    mpz_init(value);
    int rc = chain_peek(chain, value, err);
    if (rc == 0)
        rc = vault_store(&waypoints->vault, VAULT_WAYPOINT, k, value, shift, err);
    mpz_clear(value);
    return rc;
}

static bool is_cheap_to_lose(const struct waypoints *waypoints, uint64_t index)
{
    unsigned power = power_without(waypoints, index);
    return power > 0 && power + MAX_POWER_LOST >= waypoints->power;
}

static void lose_waypoint(struct waypoints *waypoints, uint64_t index)
{
    uint64_t iteration = waypoint(waypoints, index);
    waypoints->power = power_without(waypoints, index);
    log_warning("M%" PRIu64 ": the stored residue of iteration %" PRIu64
                " is damaged; the proof's power is now %u",
                waypoints->vault.exponent, iteration, waypoints->power);
}

void waypoints_audit(struct waypoints *waypoints, uint64_t iteration)
{
    uint64_t iterations[VAULT_AUDIT_SIZE];
    size_t count = vault_collect_audit(&waypoints->vault, iterations);
    for (size_t i = 0; i < count; i++) {
        uint64_t index = last_waypoint(waypoints, iterations[i]);
        if (waypoint(waypoints, index) != iterations[i])
            continue;
        if (is_cheap_to_lose(waypoints, index))
            lose_waypoint(waypoints, index);
        else
            log_warning("M%" PRIu64 ": the stored residue of iteration %" PRIu64
                        " is damaged; it will be computed again after the test",
                        waypoints->vault.exponent, iterations[i]);
    }
    if (waypoints->vault.auditor)
        return;
    uint64_t stored = last_waypoint(waypoints, iteration);
    for (count = 0; count < VAULT_AUDIT_SIZE && count < stored; count++) {
        waypoints->audited = waypoints->audited % stored + 1;
        iterations[count] = waypoint(waypoints, waypoints->audited);
    }
    vault_start_audit(&waypoints->vault, iterations, count);
}

/* Starts to compute a waypoint again from one shortly before it. Returns 0 if none is intact. */
static int start_repair(struct waypoints *waypoints, uint64_t index, struct error *err)
{
    mpz_ptr value = waypoints->repair.verified.value;
    for (uint64_t gap = 1; gap <= MAX_REPAIR_GAP && gap <= index; gap++) {
        uint64_t from = waypoint(waypoints, index - gap);
        mpz_set_ui(value, 3);
        if (from == 0 || vault_load(&waypoints->vault, VAULT_WAYPOINT, from, value, err) == 0) {
            waypoints->repairing = waypoint(waypoints, index);
            log_warning("M%" PRIu64 ": the stored residue of iteration %" PRIu64
                        " is damaged or unreadable; computing it again from %" PRIu64,
                        waypoints->vault.exponent, waypoints->repairing, from);
            if (chain_start(&waypoints->repair, from, value, err) < 0)
                return -1;
            return 1;
        }
        if (err->kind != ERROR_DAMAGED)
            return -1;
    }
    return 0;
}

int waypoints_advance_repair(struct waypoints *waypoints, struct error *err)
{
    struct chain *chain = &waypoints->repair;
    int rc =
        chain_advance(chain, waypoints->repairing, course_step_seconds(waypoints->course), err);
    if (rc <= 0)
        return rc;
    chain_rest(chain);
    waypoints->repaired = waypoints->repairing;
    waypoints->repairing = 0;
    return vault_store(&waypoints->vault, VAULT_WAYPOINT, waypoints->repaired,
                       chain->verified.value, 0, err);
}

int waypoints_replace_damaged(struct waypoints *waypoints, uint64_t iteration, struct error *err)
{
    uint64_t index = last_waypoint(waypoints, iteration);
    int started = 0;
    if (!is_cheap_to_lose(waypoints, index) && iteration != waypoints->repaired)
        started = start_repair(waypoints, index, err);
    if (started == 0)
        lose_waypoint(waypoints, index);
    return started < 0 ? -1 : 0;
}

int waypoints_replace_unreadable(struct waypoints *waypoints, uint64_t iteration, struct error *err)
{
    const struct error failed_read = *err;
    int started = 0;
    if (iteration != waypoints->repaired)
        started = start_repair(waypoints, last_waypoint(waypoints, iteration), err);
    if (started == 0)
        *err = failed_read;
    return started > 0 ? 0 : -1;
}
