/* The PRP test: p squarings of 3 under the Gerbicz-Li check, a verdict, and then the proof. */
#include "gpu/prp/prp.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/field.h"
#include "base/log.h"
#include "base/memory.h"
#include "gpu/prp/adopt.h"
#include "gpu/prp/prover.h"
#include "gpu/prp/verdict.h"

struct prp {
    struct course course;
    struct chain chain;
    struct prover prover;
    struct pace proof_pace; /* for a job that is opened after its test, and so times no squaring */

    mpz_t exponent;          /* the chain's, for a test that is not plain squarings */
    uint64_t deciding, last; /* the iterations of the verdict and of the end */
    struct verdict verdict;
    struct verdict claim; /* from a run that awaits its recomputation */
};

static int prp_accepts(const struct workline *line, struct error *err)
{
    if (line->base != 3)
        return error_set(err, ERROR_INPUT, "owld runs PRP tests to base 3 only, not base %u",
                         line->base);
    return course_accepts(line, err);
}

static bool has_verdict(const struct prp *prp)
{
    return *prp->verdict.res2048;
}

static bool test_is_over(const struct prp *prp)
{
    return has_verdict(prp) && prp->chain.verified.iteration == prp->last;
}

static int save(struct prp *prp, struct error *err)
{
    struct snapshot *snapshot = course_snapshot(&prp->course, &prp->chain.verified);
    if (has_verdict(prp))
        json_object_set_new(
            snapshot->fields, "verdict",
            json_pack("{sb ss}", "prime", prp->verdict.is_prime, "res2048", prp->verdict.res2048));
    if (prp->chain.rider)
        prp->chain.rider->save(prp->chain.rider, snapshot);
    if (prover_save(&prp->prover, snapshot, err) < 0) {
        snapshot_free(snapshot);
        return -1;
    }
    return course_save(&prp->course, snapshot, err);
}

static int save_durably(struct prp *prp, struct error *err)
{
    if (save(prp, err) < 0)
        return -1;
    return checkpoint_flush(&prp->course.checkpoint, err);
}

static void load_verdict(struct prp *prp, const json_t *verdict)
{
    prp->verdict.is_prime = field_flag(verdict, "prime");
    snprintf(prp->verdict.res2048, sizeof prp->verdict.res2048, "%s",
             field_text(verdict, "res2048"));
}

static int restore(void *job, const struct snapshot *snapshot, struct error *err)
{
    struct prp *prp = job;
    struct mark *mark = &prp->chain.verified;
    const json_t *verdict = json_object_get(snapshot->fields, "verdict");
    const char *res2048 = field_text(verdict, "res2048");
    if ((verdict && strlen(res2048) != VERDICT_DIGITS) ||
        !prover_can_restore(&prp->prover, snapshot))
        return error_set(err, ERROR_DAMAGED,
                         "its verdict or the state of its proof is out of range");
    uint64_t end = verdict ? prp->last : prp->deciding;
    if (course_restore(&prp->course, snapshot, end, mark, err) < 0)
        return -1;

    int adopted = adopt_recover(snapshot, mark, &prp->course.guard, err);
    if (adopted < 0)
        return -1;
    if (adopted)
        waypoints_adopt(&prp->prover.waypoints, mark->iteration);
    else
        prover_restore(&prp->prover, snapshot);
    if (prp->chain.rider)
        prp->chain.rider->load(prp->chain.rider, snapshot);
    load_verdict(prp, verdict);
    return 0;
}

static void prp_close(void *job)
{
    struct prp *prp = job;
    prover_clear(&prp->prover);
    chain_clear(&prp->chain);
    course_close(&prp->course);
    mpz_clear(prp->exponent);
    free(prp);
}

static int start(struct prp *prp, struct error *err)
{
    struct chain *chain = &prp->chain;
    if (!chain->exponent && course_open_milestones(&prp->course, err) < 0)
        return -1;
    int loaded = course_open(&prp->course, restore, prp, err);
    if (loaded < 0)
        return -1;
    if (!loaded) {
        chain->verified.iteration = 0;
        mpz_set_ui(chain->verified.value, chain->exponent ? 1 : 3);
    }
    if (prp->course.guard.exponent == 2 && !loaded) {
        /* M2 is the base itself, so no squaring tells anything. It is prime: report as for one. */
        prp->verdict.is_prime = true;
        snprintf(prp->verdict.res2048, sizeof prp->verdict.res2048, "%0*d", VERDICT_DIGITS, 1);
        chain->verified.iteration = 2;
        mpz_set_ui(chain->verified.value, 1);
    }
    chain->first_shift = prp->course.first_shift;
    chain->iteration = chain->verified.iteration;

    /* Only from the chain's start does a ride learn that it has come too late. */
    if (test_is_over(prp) && !prp->chain.rider)
        return 0;
    return chain_start(chain, chain->iteration, chain->verified.value, err);
}

static void plan_chain(struct prp *prp, const struct work_setup *setup)
{
    const struct workline *line = &setup->line;
    mpz_init(prp->exponent);
    if (verdict_comes_from_squarings(line)) {
        prp->deciding = verdict_iteration(line);
        prp->last = line->exponent;
        prover_init(&prp->prover, &prp->course, setup->settings.proof_power);
    } else {
        verdict_exponent(prp->exponent, line);
        prp->chain.exponent = prp->exponent;
        prp->deciding = prp->last = mpz_sizeinbase(prp->exponent, 2);
        prover_init(&prp->prover, &prp->course, 0);
    }
}

/* It does no I/O, and needs no device. */
static struct prp *prp_new(const struct work_setup *setup)
{
    struct prp *prp = memory_new(1, sizeof *prp);
    course_init(&prp->course, setup, setup->line.exponent);
    chain_init(&prp->chain, &prp->course.guard, course_period(&prp->course));
    plan_chain(prp, setup);
    if (setup->settings.shares_card && prp->prover.waypoints.power)
        prp->course.guard.options.batch = MIDDLES_MAX_WIDTH;
    prp->chain.rider = setup->rider;
    return prp;
}

static void *prp_open(const struct work_setup *setup, struct error *err)
{
    struct prp *prp = prp_new(setup);
    if (start(prp, err) < 0) {
        prp_close(prp);
        return NULL;
    }
    course_begin(&prp->course);
    return prp;
}

/* Once a run has said "prime", a verdict stands only when two runs in a row agree on it. */
static int judge(struct prp *prp, const struct mark *before, struct error *err)
{
    struct guard *guard = &prp->course.guard;
    struct verdict verdict;
    if (verdict_reach(&verdict, &prp->course.setup.line, prp->chain.verified.value, guard, err) < 0)
        return -1;
    bool claimed = *prp->claim.res2048;
    bool expected = claimed && prp->claim.is_prime;
    if (verdict.is_prime == expected) {
        prp->verdict = verdict;
        return 0;
    }
    prp->claim = verdict;
    if (!claimed)
        log_notice("M%" PRIu64 "%s seems prime; recomputing from iteration %" PRIu64,
                   guard->exponent,
                   *workline_known_factors(&prp->course.setup.line) ? "'s cofactor" : "",
                   before->iteration);
    else if (guard_fail(guard, FAULT_MISMATCH, prp->chain.iteration, err) < 0)
        return -1;
    return chain_start(&prp->chain, before->iteration, before->value, err);
}

/* The mark stays at the deciding iteration only together with a verdict. */
static int check_and_judge(struct prp *prp, struct error *err)
{
    struct mark before;
    mpz_init(before.value);
    mark_copy(&before, &prp->chain.verified);
    int rc = chain_check(&prp->chain, err);
    if (rc > 0)
        rc = judge(prp, &before, err);
    if (rc < 0)
        mark_copy(&prp->chain.verified, &before);
    mpz_clear(before.value);
    return rc;
}

/* Squares towards `end`, and keeps what the proof or the milestones want of the last residue. */
static int run(struct prp *prp, uint64_t end, struct error *err)
{
    struct course *course = &prp->course;
    struct chain *chain = &prp->chain;
    uint64_t waypoint = waypoints_next(&prp->prover.waypoints, chain->iteration);
    struct milestone milestone = {milestones_next(&course->milestones, chain->iteration)};
    uint64_t pause = MIN(waypoint, milestone.iteration);
    if (chain_run(chain, end, pause, course_step_seconds(course), err) < 0)
        return -1;
    if (chain->iteration == waypoint && waypoints_store(&prp->prover.waypoints, chain, err) < 0)
        return -1;
    if (chain->iteration != milestone.iteration)
        return 0;
    if (chain_peek_res64(chain, &milestone.res64, err) < 0)
        return -1;
    milestones_note(&course->milestones, milestone);
    return 0;
}

static int advance_test(struct prp *prp, struct error *err)
{
    struct course *course = &prp->course;
    struct chain *chain = &prp->chain;
    uint64_t end = has_verdict(prp) ? prp->last : prp->deciding;
    if (run(prp, end, err) < 0)
        return -1;

    int rc = 0;
    if (chain->iteration == end && !has_verdict(prp))
        rc = check_and_judge(prp, err);
    else if (chain->iteration == end || chain_check_is_due(chain) || course_save_is_due(course))
        rc = chain_check(chain, err);
    if (rc < 0 || milestones_confirm(&course->milestones, chain->verified.iteration, err) < 0)
        return -1;

    /* The result is durable before any work on its proof. */
    if (test_is_over(prp)) {
        chain_rest(chain);
        return save_durably(prp, err);
    }
    if (chain->iteration != chain->verified.iteration || !course_save_is_due(course))
        return 0;
    if (save(prp, err) < 0)
        return -1;
    waypoints_audit(&prp->prover.waypoints, chain->verified.iteration);
    return 0;
}

static int finish_proof(struct prp *prp, bool had_residues, struct error *err)
{
    /* Both generations must know of the proof before the residues go that could make it again. */
    for (int generation = 0; had_residues && generation < 2; generation++)
        if (save_durably(prp, err) < 0)
            return -1;

    /* A new Mersenne prime keeps all its files. */
    if (prp->verdict.is_prime && !*workline_known_factors(&prp->course.setup.line))
        return 0;
    return prover_tidy(&prp->prover, err);
}

/* Returns 1 when all is done. */
static int advance_proof(struct prp *prp, struct error *err)
{
    struct prover *prover = &prp->prover;
    unsigned power = prover->waypoints.power;
    double began = clock_seconds(), done = prover_cost_done(prover);
    int rc = prover_advance(prover, prp->chain.verified.value, err);
    pace_record(&prp->proof_pace, (uint64_t)fmax(prover_cost_done(prover) - done, 0),
                clock_seconds() - began);
    if (rc < 0)
        return -1;
    if (rc > 0 && finish_proof(prp, power > 0, err) < 0)
        return -1;
    if (rc > 0)
        return 1;
    if (!course_save_is_due(&prp->course))
        return 0;
    if (prover_check(prover, err) < 0)
        return -1;
    return save(prp, err);
}

static enum work_state prp_advance(void *job, struct error *err)
{
    struct prp *prp = job;
    if (prover_is_waiting(&prp->prover))
        return WORK_WAITING;
    int rc = 0;
    if (test_is_over(prp))
        rc = advance_proof(prp, err);
    else
        rc = advance_test(prp, err);

    struct error ignored;
    if (rc < 0 && err->kind == ERROR_DEVICE)
        save(prp, &ignored); /* for the count of errors */
    return work_state_after(rc);
}

static enum work_state prp_sample(void *job, const struct work_sample *sample, struct error *err)
{
    struct prp *prp = job;
    if (test_is_over(prp))
        return WORK_DONE;
    return work_state_after(course_sample_chain(&prp->course, sample, &prp->chain, prp->last, err));
}

static int prp_checkpoint(void *job, struct error *err)
{
    struct prp *prp = job;
    if (chain_check(&prp->chain, err) < 0 || prover_check(&prp->prover, err) < 0)
        return -1;
    if (milestones_confirm(&prp->course.milestones, prp->chain.verified.iteration, err) < 0)
        return -1;
    return save_durably(prp, err);
}

static void prp_progress(const void *job, struct work_progress *progress)
{
    const struct prp *prp = job;
    const struct headway headway = {
        .iteration = prp->chain.iteration,
        .end = prp->last,
        .last_read = &prp->chain.verified,
        .seconds_each = chain_seconds_each(&prp->chain),
        .extra = prover_cost(&prp->prover),
        .extra_done = prover_cost_done(&prp->prover),
    };
    course_progress(&prp->course, &headway, progress);
    if (progress->seconds_left == 0)
        progress->seconds_left =
            (headway.extra - headway.extra_done) * pace_seconds_each(&prp->proof_pace);
    progress->seems_prime = *prp->claim.res2048 && !has_verdict(prp);
    size_t length = strlen(progress->detail);
    if (prp->prover.waypoints.power)
        snprintf(progress->detail + length, sizeof progress->detail - length, ", %s power %u",
                 test_is_over(prp) ? "making the proof of" : "proof", prp->prover.waypoints.power);
}

static size_t prp_results(const void *job, struct result results[WORK_MAX_RESULTS])
{
    const struct prp *prp = job;
    if (!has_verdict(prp))
        return 0;
    struct result *result = &results[0];
    *result = course_result(&prp->course, prp->last);
    result->is_prime = prp->verdict.is_prime;
    result->res64 = verdict_res64(&prp->verdict);
    memcpy(result->res2048, prp->verdict.res2048, sizeof result->res2048);
    result->residue_type = prp->course.setup.line.residue_type;
    result->proof_power = *prp->prover.md5 ? prp->prover.waypoints.power : 0;
    memcpy(result->proof_md5, prp->prover.md5, sizeof result->proof_md5);
    return 1;
}

static size_t prp_saved_results(int dir, const struct workline *line,
                                struct result results[WORK_MAX_RESULTS])
{
    struct error ignored;
    struct prp *prp = prp_new(&(struct work_setup){.line = *line, .dir = dir});
    struct snapshot *snapshot = snapshot_read(dir, prp->course.checkpoint.name, &ignored);
    if (snapshot) {
        if (course_restore(&prp->course, snapshot, prp->last, &prp->chain.verified, &ignored) == 0)
            load_verdict(prp, json_object_get(snapshot->fields, "verdict"));
        snapshot_free(snapshot);
    }
    size_t count = 0;
    if (strlen(prp->verdict.res2048) == VERDICT_DIGITS)
        count = prp_results(prp, results);
    prp_close(prp);
    return count;
}

const struct work_kind prp_kind = {
    .makes_proof = true,
    .can_share_card = true,
    .disk_residues = COURSE_DISK_RESIDUES,
    .most_assignments = COURSE_MOST_ASSIGNMENTS,
    .nominal_seconds = course_test_seconds,
    .paced_as = WORK_PRP,
    .carries_rider = verdict_comes_from_squarings,
    .adopt_checkpoint = adopt_checkpoint,
    .adopt_proof_residue = adopt_proof_residue,
    .saved_results = prp_saved_results,
    .accepts = prp_accepts,
    .open = prp_open,
    .advance = prp_advance,
    .sample = prp_sample,
    .checkpoint = prp_checkpoint,
    .progress = prp_progress,
    .results = prp_results,
    .close = prp_close,
};
