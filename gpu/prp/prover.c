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
#include "gpu/residue/mersenne.h"

enum {
    MAX_POWER_LOST = 2, /* to one damaged point; beyond that it is computed again */
    MAX_REPAIR_GAP = 4, /* in points, back to one that is intact */
    MAX_REFUSALS = 5,   /* of a finished proof, by the verifier */
    POINT_COST = 600,   /* loading a point and raising it to a power, in squarings */
    MAX_FAILED_READS = 8,
};

#define FIRST_RETRY_SECONDS 0.05 /* it doubles each time */

void prover_init(struct prover *prover, struct course *course, unsigned power)
{
    const struct work_setup *setup = &course->setup;
    uint64_t p = setup->line.exponent;
    *prover = (struct prover){
        .power = proof_possible_power(p, power),
        .course = course,
        .vault = {setup->dir, p},
    };
    mpz_inits(prover->middles.partial, prover->verified.value, NULL);
    chain_init(&prover->repair, &course->guard, course_period(course));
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
    vault_close(&prover->vault);
    chain_clear(&prover->repair);
    mpz_clears(prover->middles.partial, prover->verified.value, NULL);
}

int prover_save(struct prover *prover, struct snapshot *snapshot, struct error *err)
{
    const struct middles *middles = &prover->middles;
    const struct mark *mark =
        prover->verifier ? &prover->verifier->chain.verified : &prover->verified;
    json_object_set_new(snapshot->fields, "proof",
                        json_pack("{si si sI sI si ss}", "power", prover->power, "level",
                                  middles->level, "chunk", (json_int_t)middles->chunk, "verified",
                                  (json_int_t)mark->iteration, "refusals", prover->refusals, "md5",
                                  prover->md5));
    if (middles->chunk || mark->iteration)
        mpz_set(snapshot->numbers[1], middles->chunk ? middles->partial : mark->value);
    return vault_flush(&prover->vault, err);
}

bool prover_can_restore(const struct prover *prover, const struct snapshot *snapshot)
{
    const json_t *fields = json_object_get(snapshot->fields, "proof");
    uint64_t p = prover->vault.exponent, power = field_integer(fields, "power");
    uint64_t chunk = field_integer(fields, "chunk");
    uint64_t verified = field_integer(fields, "verified");
    return power == proof_possible_power(p, power & 63) &&
           middles_are_valid(field_integer(fields, "level"), chunk) &&
           verified <= proof_span(p, (unsigned)power) &&
           (!(chunk || verified) || course_is_residue(prover->course, snapshot->numbers[1]));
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
    bool has_points = iteration == prover->vault.exponent;
    if (has_points || power < prover->power)
        prover->power = power;
    prover->verified.iteration = field_integer(fields, "verified");
    mpz_set(prover->middles.chunk ? prover->middles.partial : prover->verified.value,
            snapshot->numbers[1]);
}

static uint64_t point(const struct prover *prover, uint64_t index)
{
    return proof_point(prover->vault.exponent, prover->power, index);
}

static uint64_t last_point(const struct prover *prover, uint64_t iteration)
{
    return proof_last_point(prover->vault.exponent, prover->power, iteration);
}

/* The highest power that does without this point. */
static unsigned power_without(const struct prover *prover, uint64_t index)
{
    return prover->power - 1 - (unsigned)__builtin_ctzll(index);
}

void prover_adopt(struct prover *prover, uint64_t iteration)
{
    for (uint64_t index = last_point(prover, iteration); index > 0; index--)
        if (!vault_has_point(&prover->vault, point(prover, index))) {
            prover->power = power_without(prover, index);
            index = last_point(prover, iteration) + 1;
        }
    if (prover->power == 0 && prover->course->setup.settings.proof_power)
        log_warning("M%" PRIu64 " came without the residues for a proof", prover->vault.exponent);
}

uint64_t prover_next_point(const struct prover *prover, uint64_t iteration)
{
    uint64_t index = last_point(prover, iteration) + 1;
    return index >> prover->power ? UINT64_MAX : point(prover, index);
}

int prover_store_point(struct prover *prover, struct chain *chain, struct error *err)
{
    uint64_t k = chain->iteration;
    uint64_t shift = mersenne_shift_after(chain->first_shift, k, prover->vault.exponent);
    mpz_t value;
    mpz_init(value);
    int rc = chain_peek(chain, value, err);
    if (rc == 0)
        rc = vault_store(&prover->vault, VAULT_POINT, k, value, shift, err);
    mpz_clear(value);
    return rc;
}

static bool is_cheap_to_lose(const struct prover *prover, uint64_t index)
{
    unsigned power = power_without(prover, index);
    return power > 0 && power + MAX_POWER_LOST >= prover->power;
}

static void lose_point(struct prover *prover, uint64_t index)
{
    uint64_t iteration = point(prover, index);
    prover->power = power_without(prover, index);
    prover->middles.chunk = 0;
    log_warning("M%" PRIu64 ": the stored residue of iteration %" PRIu64
                " is damaged; the proof's power is now %u",
                prover->vault.exponent, iteration, prover->power);
}

void prover_audit(struct prover *prover, uint64_t iteration)
{
    uint64_t iterations[VAULT_AUDIT_SIZE];
    size_t count = vault_collect_audit(&prover->vault, iterations);
    for (size_t i = 0; i < count; i++) {
        uint64_t index = last_point(prover, iterations[i]);
        if (point(prover, index) != iterations[i])
            continue;
        if (is_cheap_to_lose(prover, index))
            lose_point(prover, index);
        else
            log_warning("M%" PRIu64 ": the stored residue of iteration %" PRIu64
                        " is damaged; it will be computed again after the test",
                        prover->vault.exponent, iterations[i]);
    }
    if (prover->vault.auditor)
        return;
    uint64_t stored = last_point(prover, iteration);
    for (count = 0; count < VAULT_AUDIT_SIZE && count < stored; count++) {
        prover->audited = prover->audited % stored + 1;
        iterations[count] = point(prover, prover->audited);
    }
    vault_start_audit(&prover->vault, iterations, count);
}

/* Starts to compute a point again from one shortly before it. Returns 0 if none is intact. */
static int start_repair(struct prover *prover, uint64_t index, struct error *err)
{
    mpz_ptr value = prover->repair.verified.value;
    for (uint64_t gap = 1; gap <= MAX_REPAIR_GAP && gap <= index; gap++) {
        uint64_t from = point(prover, index - gap);
        mpz_set_ui(value, 3);
        if (from == 0 || vault_load(&prover->vault, VAULT_POINT, from, value, err) == 0) {
            prover->repairing = point(prover, index);
            log_warning("M%" PRIu64 ": the stored residue of iteration %" PRIu64
                        " is damaged or unreadable; computing it again from %" PRIu64,
                        prover->vault.exponent, prover->repairing, from);
            if (chain_start(&prover->repair, from, value, err) < 0)
                return -1;
            return 1;
        }
        if (err->kind != ERROR_DAMAGED)
            return -1;
    }
    return 0;
}

static int advance_repair(struct prover *prover, struct error *err)
{
    struct chain *chain = &prover->repair;
    int rc = chain_advance(chain, prover->repairing, course_step_seconds(prover->course), err);
    if (rc <= 0)
        return rc;
    chain_rest(chain);
    prover->repaired = prover->repairing;
    prover->repairing = 0;
    return vault_store(&prover->vault, VAULT_POINT, prover->repaired, chain->verified.value, 0,
                       err);
}

/* A middle does not depend on the power, so those already made serve a lower one. */
static int replace_damaged_point(struct prover *prover, uint64_t iteration, struct error *err)
{
    uint64_t index = last_point(prover, iteration);
    int started = 0;
    if (!is_cheap_to_lose(prover, index) && iteration != prover->repaired)
        started = start_repair(prover, index, err);
    if (started == 0)
        lose_point(prover, index);
    return started < 0 ? -1 : 0;
}

/* One that cannot be read never costs any power. Unless the disk has the point before it, and keeps
 * the new copy, the fault is not the file's, and the job fails with the read's error. */
static int replace_unreadable_point(struct prover *prover, uint64_t iteration, struct error *err)
{
    const struct error failed_read = *err;
    int started = 0;
    if (iteration != prover->repaired)
        started = start_repair(prover, last_point(prover, iteration), err);
    if (started == 0)
        *err = failed_read;
    return started > 0 ? 0 : -1;
}

/* After the vault has failed to load a residue. */
static int recover(struct prover *prover, struct error *err)
{
    const struct vault_key missed = prover->vault.missed;
    bool is_unreadable = err->kind == ERROR_SYSTEM && err->code == EIO;
    if (!is_unreadable && err->kind != ERROR_DAMAGED)
        return -1;
    if (is_unreadable && prover->failed_reads < MAX_FAILED_READS) {
        if (prover->failed_reads == 0)
            log_warning("M%" PRIu64 ": %s; trying again", prover->vault.exponent, err->text);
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
        return replace_unreadable_point(prover, missed.number, err);
    return replace_damaged_point(prover, missed.number, err);
}

/* The first refusal may be a fault in the building, so all is built again. Later ones point to a
 * wrong point with a good checksum, which a lower power may do without. */
static void note_refusal(struct prover *prover, const char *reason)
{
    drop_verifier(prover);
    if (++prover->refusals <= 2)
        middles_rewind(&prover->middles, 0);
    if (prover->refusals >= MAX_REFUSALS)
        prover->power = 0;
    else if (prover->refusals >= 2)
        prover->power--;
    log_warning("M%" PRIu64 ": the new proof fails, as %s; its power is now %u",
                prover->vault.exponent, reason, prover->power);
}

static int start_verifier(struct prover *prover, const mpz_t final, struct error *err)
{
    struct course *course = prover->course;
    struct proof_header header = {course->setup.line, prover->power};
    if (draft_write(&header, final, &prover->vault, prover->draft_md5, err) < 0)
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
    if (prover->repairing)
        return advance_repair(prover, err);
    if (prover->middles.level < prover->power)
        return middles_advance(&prover->middles, final, &prover->vault, &prover->course->guard,
                               err);
    if (!prover->verifier)
        return start_verifier(prover, final, err);
    return advance_verifier(prover, err);
}

int prover_advance(struct prover *prover, const mpz_t final, struct error *err)
{
    if (prover->power == 0 || *prover->md5)
        return 1;
    prover->vault.missed = (struct vault_key){0};
    int rc = step(prover, final, err);
    if (prover->vault.missed.series)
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
    uint64_t points = ((uint64_t)1 << prover->power) - 1;
    uint64_t span = prover->power ? proof_span(prover->vault.exponent, prover->power) : 0;
    return (double)(points * POINT_COST + span);
}

double prover_cost_done(const struct prover *prover)
{
    uint64_t squared =
        prover->verifier ? prover->verifier->chain.iteration : prover->verified.iteration;
    double done = (double)(middles_points_used(&prover->middles) * POINT_COST + squared);
    return *prover->md5 ? prover_cost(prover) : fmin(done, prover_cost(prover));
}

int prover_tidy(struct prover *prover, struct error *err)
{
    int dir = prover->course->setup.dir;
    if (store_remove(dir, DRAFT_FILE, err) < 0)
        return -1;
    if (prover->power == 0 && store_remove(dir, WORK_PROOF_FILE, err) < 0)
        return -1;
    return vault_destroy(&prover->vault, err);
}
