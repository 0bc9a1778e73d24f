/* The Lucas-Lehmer test: s_0 = 4, s_(k+1) = s_k^2 - 2, and M is prime exactly if s_(p-2) = 0.
 *
 * No identity checks these squarings as Gerbicz's does those of PRP. So the ring is guarded, which
 * finds any change to its memory, and a Jacobi symbol finds half of the faults that remain.
 *
 * The device goes as far as s_(p-3) and the host takes the last step, so a zero from the device is
 * always a fault. A Jacobi symbol takes longer than a stop may, so a checkpoint holds two residues:
 * the last that passed, and the latest, from which the job goes on while it is inspected. */
#include "gpu/ll/ll.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/field.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/task.h"
#include "gpu/checked/course.h"
#include "gpu/ll/inspection.h"
#include "gpu/residue/mersenne.h"

#define READ_SECONDS 120.0
#define JACOBI_CPU_SHARE 0.05

struct ll {
    struct course course;
    struct residue *x; /* s_iteration, shifted */
    uint64_t iteration, end;
    struct pace pace;

    struct mark latest, verified;
    double read_at, read_seconds;
    uint64_t max_gap; /* the most squarings between reads; 0 until a check has failed */

    struct task *inspector;
    double inspect_at;

    bool recomputing, done;
    mpz_t final; /* s_(p-2) */
};

static uint64_t shift_now(const struct ll *ll)
{
    return mersenne_shift_after(ll->course.first_shift, ll->iteration, ll->course.guard.exponent);
}

static int return_to_latest(struct ll *ll, struct error *err)
{
    struct guard *guard = &ll->course.guard;
    if (!ll->x) {
        if (guard_hold(guard, &ll->x, err) < 0)
            return -1;
        ll->pace = (struct pace){0};

        /* A kernel's first launch can be slow, and would spoil the pace. */
        residue_square_minus_bit(ll->x, ll->x, 0);
        residue_square_minus_bit(ll->x, ll->x, 0);
    }
    ll->iteration = ll->latest.iteration;
    mpz_t shifted;
    mpz_init_set(shifted, ll->latest.value);
    mersenne_shift(shifted, shift_now(ll), guard->exponent);
    residue_set(ll->x, shifted);
    mpz_clear(shifted);
    ll->read_at = clock_seconds();
    return guard_wait(guard, err);
}

static int roll_back(struct ll *ll, enum fault fault, uint64_t iteration, struct error *err)
{
    ll->max_gap = guard_gap_after(iteration - ll->latest.iteration);
    if (guard_fail(&ll->course.guard, fault, iteration, err) < 0)
        return -1;
    return return_to_latest(ll, err);
}

static int pass(struct ll *ll, uint64_t iteration, struct error *err)
{
    if (guard_pass(&ll->course.guard, iteration, err) < 0)
        return -1;
    if (ll->x)
        return 0;
    return return_to_latest(ll, err);
}

static int run(struct ll *ll, uint64_t end, double seconds, struct error *err)
{
    uint64_t p = ll->course.guard.exponent, shift = shift_now(ll);
    uint64_t count = pace_batch(&ll->pace, seconds);
    if (ll->max_gap && end > ll->latest.iteration + ll->max_gap)
        end = ll->latest.iteration + ll->max_gap;
    if (count > end - ll->iteration)
        count = end - ll->iteration;

    double began = clock_seconds();
    for (uint64_t i = 0; i < count; i++) {
        shift = 2 * shift % p;
        residue_square_minus_bit(ll->x, ll->x, (shift + 1) % p);
    }
    ll->iteration += count;
    if (guard_wait(&ll->course.guard, err) < 0)
        return -1;
    if (!ring_was_tuning(ll->course.guard.ring))
        pace_record(&ll->pace, count, clock_seconds() - began);
    return 0;
}

/* True for 0, and for -2 and 2, which is what the test makes of a zeroed residue. */
static bool was_zeroed(const mpz_t s, uint64_t p)
{
    return mpz_sgn(s) == 0 || mersenne_is_congruent(s, -2, p) || mersenne_is_congruent(s, 2, p);
}

/* Returns 1 if the present residue is fit to be the latest, 0 if not, or -1. */
static int read_present(struct ll *ll, mpz_t s, struct error *err)
{
    struct guard *guard = &ll->course.guard;
    if (residue_get(s, ll->x, err) < 0 || guard_wait(guard, err) < 0)
        return -1;
    mersenne_shift(s, guard->exponent - shift_now(ll), guard->exponent);
    bool zeroed = ll->iteration <= ll->end && was_zeroed(s, guard->exponent);
    return !zeroed && !guard_is_suspect(guard);
}

/* Makes the present residue the latest, or goes back to that. */
static int read_latest(struct ll *ll, struct error *err)
{
    if (ll->iteration == ll->latest.iteration)
        return 0;
    double began = clock_seconds();
    mpz_t s;
    mpz_init(s);
    int rc = read_present(ll, s, err);
    if (rc > 0) {
        mpz_swap(ll->latest.value, s);
        ll->latest.iteration = ll->iteration;
    }
    mpz_clear(s);
    ll->read_at = clock_seconds();
    ll->read_seconds = ll->read_at - began;

    if (rc < 0)
        return -1;
    if (rc == 0)
        return roll_back(ll, FAULT_ZERO, ll->iteration, err);
    guard_reach(&ll->course.guard, ll->iteration);
    if (!guard_is_strained(&ll->course.guard))
        return 0;
    return pass(ll, ll->iteration, err);
}

static bool read_is_due(const struct ll *ll)
{
    const struct guard *guard = &ll->course.guard;
    if (ll->max_gap && ll->iteration >= ll->latest.iteration + ll->max_gap)
        return true;
    return guard_is_suspect(guard) || guard_is_strained(guard) ||
           clock_seconds() >= ll->read_at + READ_SECONDS || course_save_is_due(&ll->course);
}

/* Squares towards `end`, and reads the residue there or when that is due. */
static int run_and_read(struct ll *ll, uint64_t end, double seconds, struct error *err)
{
    if (ll->iteration < end && run(ll, end, seconds, err) < 0)
        return -1;
    if (ll->iteration == end || read_is_due(ll))
        return read_latest(ll, err);
    return 0;
}

/* The guarded ring vouches for a milestone. A failed Jacobi check later has it noted again. */
static int run_to_milestone(struct ll *ll, struct error *err)
{
    struct milestones *milestones = &ll->course.milestones;
    const uint64_t round = milestones_next(milestones, ll->iteration);
    if (run_and_read(ll, MIN(round, ll->end), course_step_seconds(&ll->course), err) < 0)
        return -1;
    if (ll->latest.iteration != round)
        return 0;
    milestones_note(milestones, (struct milestone){round, mpz_get_ui(ll->latest.value)});
    return milestones_confirm(milestones, round, err);
}

/* Once a run has said "prime", the test is over only when two runs in a row agree. */
static int conclude(struct ll *ll, mpz_t final, struct error *err)
{
    bool agrees = ll->recomputing && mpz_cmp(final, ll->final) == 0;
    bool disagrees = ll->recomputing && !agrees;
    ll->done = agrees || (!ll->recomputing && mpz_sgn(final) != 0);
    mpz_swap(ll->final, final);
    if (ll->done)
        return 0;

    ll->recomputing = true;
    mark_copy(&ll->latest, &ll->verified);
    if (disagrees)
        return roll_back(ll, FAULT_MISMATCH, ll->end, err);
    log_notice("M%" PRIu64 " seems prime; recomputing from iteration %" PRIu64,
               ll->course.guard.exponent, ll->latest.iteration);
    return return_to_latest(ll, err);
}

static int collect_inspection(struct ll *ll, struct error *err)
{
    if (!ll->inspector || !task_is_done(ll->inspector))
        return 0;
    struct inspection *inspection = task_join(ll->inspector);
    uint64_t iteration = inspection->mark.iteration;
    ll->inspector = NULL;

    /* After a fault, the CPU matters less than the work at stake. */
    double rest = ll->max_gap ? inspection->seconds : inspection->seconds / JACOBI_CPU_SHARE;
    ll->inspect_at = clock_seconds() + rest;

    int rc = 0;
    if (!inspection->passed) {
        mark_copy(&ll->latest, &ll->verified);
        rc = roll_back(ll, FAULT_JACOBI, iteration, err);
    } else if (iteration == ll->end) {
        rc = conclude(ll, inspection->next, err);
    } else {
        mark_copy(&ll->verified, &inspection->mark);
        ll->max_gap = guard_gap_grown(ll->max_gap);
        rc = pass(ll, iteration, err);
    }
    inspection_free(inspection);
    return rc;
}

static int save(struct ll *ll, struct error *err)
{
    struct snapshot *snapshot = course_snapshot(&ll->course, &ll->verified);
    json_object_set_new(snapshot->fields, "latest", json_integer((json_int_t)ll->latest.iteration));
    mpz_set(snapshot->numbers[1], ll->latest.value);
    return course_save(&ll->course, snapshot, err);
}

static int restore(void *job, const struct snapshot *snapshot, struct error *err)
{
    struct ll *ll = job;
    uint64_t latest = field_integer(snapshot->fields, "latest");
    if (latest > ll->end || !course_is_residue(&ll->course, snapshot->numbers[1]))
        return error_set(err, ERROR_DAMAGED, "its latest iteration or residue is out of range");
    if (course_restore(&ll->course, snapshot, latest, &ll->verified, err) < 0)
        return -1;
    ll->latest.iteration = latest;
    mpz_set(ll->latest.value, snapshot->numbers[1]);
    return 0;
}

static void ll_close(void *job)
{
    struct ll *ll = job;
    if (ll->inspector)
        task_abandon(ll->inspector, inspection_free);
    course_close(&ll->course);
    mpz_clears(ll->latest.value, ll->verified.value, ll->final, NULL);
    free(ll);
}

static void *ll_open(const struct work_setup *setup, struct error *err)
{
    struct ll *ll = memory_new(1, sizeof *ll);
    uint64_t p = setup->line.exponent;
    course_init(&ll->course, setup, p);
    ll->course.guard.options.guarded = true;
    mpz_init_set_ui(ll->verified.value, 4);
    mpz_init_set_ui(ll->latest.value, 4);
    mpz_init(ll->final);

    /* The theorem is for an odd p, and M2 = 3 is prime. */
    ll->done = p == 2;
    ll->end = p == 2 ? 0 : p - 3;
    if (course_open_milestones(&ll->course, err) < 0 ||
        course_open(&ll->course, restore, ll, err) < 0 || return_to_latest(ll, err) < 0) {
        ll_close(ll);
        return NULL;
    }
    course_begin(&ll->course);
    return ll;
}

static enum work_state step(struct ll *ll, struct error *err)
{
    struct course *course = &ll->course;
    if (collect_inspection(ll, err) < 0)
        return WORK_FAILED;
    if (ll->done)
        return WORK_DONE;

    bool was_running = ll->iteration < ll->end;
    if (run_to_milestone(ll, err) < 0)
        return WORK_FAILED;

    bool at_end = ll->iteration == ll->end;
    bool is_news = ll->latest.iteration > ll->verified.iteration;
    if (!ll->inspector && (at_end || (is_news && clock_seconds() >= ll->inspect_at)))
        ll->inspector = inspection_start(&ll->latest, course->guard.exponent);
    bool just_read = was_running && ll->iteration == ll->latest.iteration;
    if (just_read && (at_end || course_save_is_due(course)) && save(ll, err) < 0)
        return WORK_FAILED;
    return at_end ? WORK_WAITING : WORK_RUNNING;
}

static enum work_state ll_advance(void *job, struct error *err)
{
    struct ll *ll = job;
    enum work_state state = step(ll, err);
    struct error ignored;
    if (state == WORK_FAILED && err->kind == ERROR_DEVICE)
        save(ll, &ignored); /* for the count of errors */
    return state;
}

/* It leaves out the Jacobi symbols, which take none of the device's time. */
static enum work_state ll_sample(void *job, const struct work_sample *sample, struct error *err)
{
    struct ll *ll = job;
    if (ll->done)
        return WORK_DONE;
    uint64_t end = course_sample_end(&ll->course, sample, ll->iteration, ll->end);
    if (run_and_read(ll, end, course_sample_step(&ll->course, sample), err) < 0)
        return WORK_FAILED;
    return ll->iteration == end ? WORK_DONE : WORK_RUNNING;
}

static int ll_checkpoint(void *job, struct error *err)
{
    struct ll *ll = job;
    if (read_latest(ll, err) < 0 || save(ll, err) < 0)
        return -1;
    return checkpoint_flush(&ll->course.checkpoint, err);
}

static void ll_progress(const void *job, struct work_progress *progress)
{
    const struct ll *ll = job;
    double between_reads = fmin(READ_SECONDS, course_period(&ll->course));
    struct headway headway = {
        .iteration = ll->iteration + (ll->done && ll->end),
        .end = ll->course.guard.exponent - 2,
        .last_read = &ll->latest,
        .seconds_each = pace_seconds_each(&ll->pace) * (1 + ll->read_seconds / between_reads),
    };
    course_progress(&ll->course, &headway, progress);
    progress->seems_prime = ll->recomputing && !ll->done;
}

static size_t ll_results(const void *job, struct result results[WORK_MAX_RESULTS])
{
    const struct ll *ll = job;
    if (!ll->done)
        return 0;
    results[0] = course_result(&ll->course, ll->course.guard.exponent - 2);
    results[0].is_prime = mpz_sgn(ll->final) == 0;
    results[0].res64 = mpz_get_ui(ll->final);
    return 1;
}

static int ll_adopt(int dir, const struct workline *line, const struct work_adoption *saved,
                    struct error *err)
{
    struct course course;
    if (course_adopt(&course, dir, line, saved->value, err) < 0)
        return -1;
    if (saved->iteration > line->exponent - 3)
        return error_set(err, ERROR_INPUT, "its iteration is out of range");
    if (was_zeroed(saved->value, line->exponent))
        return error_set(err, ERROR_INPUT, "its residue was zeroed by a fault");

    /* The other program may have made no Jacobi check, so nothing but the start is verified. */
    struct mark start = {0};
    mpz_init_set_ui(start.value, 4);
    struct snapshot *snapshot = course_snapshot(&course, &start);
    mpz_clear(start.value);
    json_object_set_new(snapshot->fields, "latest", json_integer((json_int_t)saved->iteration));
    mpz_set(snapshot->numbers[1], saved->value);
    return course_save_durably(&course, snapshot, err);
}

const struct work_kind ll_kind = {
    .disk_residues = COURSE_DISK_RESIDUES,
    .most_assignments = COURSE_MOST_ASSIGNMENTS,
    .nominal_seconds = course_test_seconds,
    .paced_as = WORK_PRP,
    .adopt_checkpoint = ll_adopt,
    .accepts = course_accepts,
    .open = ll_open,
    .advance = ll_advance,
    .sample = ll_sample,
    .checkpoint = ll_checkpoint,
    .progress = ll_progress,
    .results = ll_results,
    .close = ll_close,
};
