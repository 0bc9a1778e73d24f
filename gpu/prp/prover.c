#include "gpu/prp/prover.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/field.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/store.h"
#include "gpu/prp/draft.h"

enum {
    MAX_REFUSALS = 5, /* of a finished proof, by the verifier */
    POINT_COST = 600, /* loading a waypoint and raising it to a power, in squarings */
    MAX_FAILED_READS = 8,
};

#define FIRST_RETRY_SECONDS 0.05 /* it doubles each time */

void prover_init(struct prover *prover, struct course *course, unsigned power)
{
    *prover = (struct prover){.course = course};
    waypoints_init(&prover->waypoints, course, power);
    mpz_inits(prover->middles.partial, prover->verified.value, NULL);
}

static void drop_verifier(struct prover *prover)
{
    if (prover->verifier)
        verifier_close(prover->verifier);
    free(prover->verifier);
    prover->verifier = NULL;
    prover->verified.iteration = 0;
}

void prover_clear(struct prover *prover)
{
    drop_verifier(prover);
    waypoints_clear(&prover->waypoints);
    mpz_clears(prover->middles.partial, prover->verified.value, NULL);
}

int prover_save(struct prover *prover, struct snapshot *snapshot, struct error *err)
{
    const struct middles *middles = &prover->middles;
    const struct mark *mark =
        prover->verifier ? &prover->verifier->chain.verified : &prover->verified;
    json_object_set_new(snapshot->fields, "proof",
                        json_pack("{si si sI sI si ss}", "power", prover->waypoints.power, "level",
                                  middles->level, "chunk", (json_int_t)middles->chunk, "verified",
                                  (json_int_t)mark->iteration, "refusals", prover->refusals, "md5",
                                  prover->md5));
    if (middles->chunk)
        mpz_set(snapshot->numbers[1], middles->partial);
    else if (mark->iteration)
        mpz_set(snapshot->numbers[1], mark->value);
    return vault_flush(&prover->waypoints.vault, err);
}

bool prover_can_restore(const struct prover *prover, const struct snapshot *snapshot)
{
    const json_t *fields = json_object_get(snapshot->fields, "proof");
    uint64_t p = prover->waypoints.vault.exponent, power = field_integer(fields, "power");
    uint64_t chunk = field_integer(fields, "chunk");
    uint64_t verified = field_integer(fields, "verified");
    if (power != proof_possible_power(p, power & 63) || verified > proof_span(p, (unsigned)power))
        return false;
    if (!middles_are_valid(field_integer(fields, "level"), chunk))
        return false;
    const bool holds_residue = chunk || verified;
    return !holds_residue || course_is_residue(prover->course, snapshot->numbers[1]);
}

void prover_restore(struct prover *prover, const struct snapshot *snapshot)
{
    const json_t *fields = json_object_get(snapshot->fields, "proof");
    unsigned power = (unsigned)field_integer(fields, "power");
    snprintf(prover->md5, sizeof prover->md5, "%s", field_text(fields, "md5"));
    prover->refusals = (unsigned)field_integer(fields, "refusals");
    prover->middles.level = (unsigned)field_integer(fields, "level");
    prover->middles.chunk = field_integer(fields, "chunk");

    /* Once the test is over, all the space that the power needs has been taken. */
    uint64_t iteration = field_integer(snapshot->fields, "iteration");
    bool has_waypoints = iteration == prover->waypoints.vault.exponent;
    if (has_waypoints || power < prover->waypoints.power)
        prover->waypoints.power = power;
    prover->verified.iteration = field_integer(fields, "verified");
    mpz_set(prover->middles.chunk ? prover->middles.partial : prover->verified.value,
            snapshot->numbers[1]);
}

/* After the vault has failed to load a residue. */
static int recover(struct prover *prover, struct error *err)
{
    const struct vault_key missed = prover->waypoints.vault.missed;
    bool is_unreadable = err->kind == ERROR_SYSTEM && err->code == EIO;
    if (!is_unreadable && err->kind != ERROR_DAMAGED)
        return -1;
    if (is_unreadable && prover->failed_reads < MAX_FAILED_READS) {
        if (prover->failed_reads == 0)
            log_warning("M%" PRIu64 ": %s; trying again", prover->waypoints.vault.exponent,
                        err->text);
        prover->retry_at = clock_seconds() + FIRST_RETRY_SECONDS * (1 << prover->failed_reads++);
        return 0;
    }

    prover->failed_reads = 0;
    if (missed.series == VAULT_MIDDLE) {
        log_warning("%s; computing it again", err->text);
        middles_rewind(&prover->middles, (unsigned)missed.number);
        return 0;
    }
    if (is_unreadable)
        return waypoints_replace_unreadable(&prover->waypoints, missed.number, err);

    /* A middle does not depend on the power, so those already made serve a lower one. */
    int rc = waypoints_replace_damaged(&prover->waypoints, missed.number, err);
    if (prover->middles.level >= prover->waypoints.power)
        prover->middles.chunk = 0;
    return rc;
}

/* The first refusal may be a fault in the building, so all is built again. Later ones point to a
 * wrong waypoint with a good checksum, which a lower power may do without. */
static void note_refusal(struct prover *prover, const char *reason)
{
    drop_verifier(prover);
    if (++prover->refusals <= 2)
        middles_rewind(&prover->middles, 0);
    if (prover->refusals >= MAX_REFUSALS)
        prover->waypoints.power = 0;
    else if (prover->refusals >= 2)
        prover->waypoints.power--;
    log_warning("M%" PRIu64 ": the new proof fails, as %s; its power is now %u",
                prover->waypoints.vault.exponent, reason, prover->waypoints.power);
}

static int start_verifier(struct prover *prover, const mpz_t final, struct error *err)
{
    struct course *course = prover->course;
    struct proof_header header = {course->setup.line, prover->waypoints.power};
    if (draft_write(&header, final, &prover->waypoints.vault, prover->draft_md5, err) < 0)
        return -1;
    prover->verifier = memory_new(1, sizeof *prover->verifier);
    int rc = verifier_open(prover->verifier, course->setup.dir, DRAFT_FILE, &course->guard,
                           course_period(course), err);
    mark_copy(&prover->verifier->chain.verified, &prover->verified);
    prover->verifier->chain.iteration = prover->verified.iteration;
    return rc;
}

static int advance_verifier(struct prover *prover, struct error *err)
{
    int rc = verifier_advance(prover->verifier, course_step_seconds(prover->course), err);
    if (rc < 0 && err->kind == ERROR_INPUT) {
        note_refusal(prover, err->text);
        return 0;
    }
    if (rc <= 0)
        return rc;
    int dir = prover->course->setup.dir;
    if (renameat(dir, DRAFT_FILE, dir, WORK_PROOF_FILE) < 0 || fsync(dir) < 0)
        return error_sys(err, errno, "rename %s to %s", DRAFT_FILE, WORK_PROOF_FILE);
    drop_verifier(prover);
    memcpy(prover->md5, prover->draft_md5, sizeof prover->md5);
    return 1;
}

static int step(struct prover *prover, const mpz_t final, struct error *err)
{
    if (prover->waypoints.repairing)
        return waypoints_advance_repair(&prover->waypoints, err);
    if (prover->middles.level < prover->waypoints.power)
        return middles_advance(&prover->middles, final, &prover->waypoints.vault,
                               &prover->course->guard, err);
    if (!prover->verifier)
        return start_verifier(prover, final, err);
    return advance_verifier(prover, err);
}

int prover_advance(struct prover *prover, const mpz_t final, struct error *err)
{
    if (prover->waypoints.power == 0 || *prover->md5)
        return 1;
    prover->waypoints.vault.missed = (struct vault_key){0};
    int rc = step(prover, final, err);
    if (prover->waypoints.vault.missed.series)
        return recover(prover, err);
    prover->failed_reads = 0;
    return rc;
}

bool prover_is_waiting(const struct prover *prover)
{
    return prover->failed_reads > 0 && clock_seconds() < prover->retry_at;
}

int prover_check(struct prover *prover, struct error *err)
{
    if (prover->verifier && chain_check(&prover->verifier->chain, err) < 0)
        return -1;
    return 0;
}

double prover_cost(const struct prover *prover)
{
    uint64_t waypoints = ((uint64_t)1 << prover->waypoints.power) - 1;
    uint64_t span = prover->waypoints.power
                        ? proof_span(prover->waypoints.vault.exponent, prover->waypoints.power)
                        : 0;
    return (double)(waypoints * POINT_COST + span);
}

double prover_cost_done(const struct prover *prover)
{
    uint64_t squared =
        prover->verifier ? prover->verifier->chain.iteration : prover->verified.iteration;
    double done = (double)(middles_waypoints_used(&prover->middles) * POINT_COST + squared);
    return *prover->md5 ? prover_cost(prover) : fmin(done, prover_cost(prover));
}

int prover_tidy(struct prover *prover, struct error *err)
{
    int dir = prover->course->setup.dir;
    if (store_remove(dir, DRAFT_FILE, err) < 0)
        return -1;
    if (prover->waypoints.power == 0 && store_remove(dir, WORK_PROOF_FILE, err) < 0)
        return -1;
    return vault_destroy(&prover->waypoints.vault, err);
}
