#include "gpu/checked/course.h"

#include <inttypes.h>
#include <math.h>
#include <openssl/rand.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "base/field.h"
#include "gpu/residue/mersenne.h"

#define MAX_PERIOD 600.0

/* Squarings times bits: some minutes on a fast card. */
#define WORTH_TUNING 2e14

int course_accepts(const struct workline *line, struct error *err)
{
    if (line->exponent > RING_MAX_EXPONENT)
        return error_set(err, ERROR_INPUT, "exponent %" PRIu64 " is above this work's limit of %u",
                         line->exponent, RING_MAX_EXPONENT);
    return 0;
}

double course_test_seconds(const struct workline *line)
{
    return work_squaring_seconds(line->exponent, (double)line->exponent);
}

/* Never 0, which is the shift of all programs that have none. */
static uint64_t random_shift(uint64_t p)
{
    uint64_t bits = 0;
    RAND_bytes((unsigned char *)&bits, sizeof bits);
    return 1 + bits % (p - 1);
}

void course_init(struct course *course, const struct work_setup *setup, uint64_t squarings)
{
    uint64_t p = setup->line.exponent;
    bool worth_tuning = (double)squarings * (double)p > WORTH_TUNING;
    *course = (struct course){
        .kind = kind_of(setup->line.type)->name,
        .setup = *setup,
        .guard = {setup->device, p},
        .checkpoint = {setup->dir, "checkpoint"},
        .first_shift = random_shift(p),
    };
    /* The options point into the settings, so they are made from the copy. */
    course->guard.options = work_ring_options(&course->setup.settings, worth_tuning);
}

int course_adopt(struct course *course, int dir, const struct workline *line, const mpz_t residue,
                 struct error *err)
{
    uint64_t p = line->exponent;
    if (p < 3 || p > RING_MAX_EXPONENT)
        return error_set(err, ERROR_INPUT, "exponent %" PRIu64 " is out of range", p);
    const struct work_setup setup = {.line = *line, .dir = dir};
    course_init(course, &setup, p);
    course->first_shift = 0;
    if (!course_is_residue(course, residue))
        return error_set(err, ERROR_INPUT, "its residue is zero or out of range");
    return 0;
}

int course_open(struct course *course,
                int (*accept)(void *job, const struct snapshot *snapshot, struct error *err),
                void *job, struct error *err)
{
    int loaded = checkpoint_load(&course->checkpoint, accept, job, err);
    course->saved_errors = course->guard.errors;
    if (loaded < 0 || guard_open(&course->guard, err) < 0)
        return -1;
    return loaded;
}

int course_open_milestones(struct course *course, struct error *err)
{
    return milestones_open(&course->milestones, &course->setup, err);
}

void course_begin(struct course *course)
{
    course->began = course->saved_at = clock_seconds();
}

void course_close(struct course *course)
{
    struct error ignored;
    checkpoint_flush(&course->checkpoint, &ignored);
    milestones_close(&course->milestones);
    guard_close(&course->guard);
}

struct snapshot *course_snapshot(const struct course *course, const struct mark *verified)
{
    struct snapshot *snapshot = snapshot_new(
        json_pack("{ss sI sI sI}", "kind", course->kind, "exponent",
                  (json_int_t)course->guard.exponent, "iteration", (json_int_t)verified->iteration,
                  "first_shift", (json_int_t)course->first_shift));
    guard_save(&course->guard, snapshot->fields);
    mpz_set(snapshot->numbers[0], verified->value);
    return snapshot;
}

bool course_is_residue(const struct course *course, const mpz_t number)
{
    uint64_t p = course->guard.exponent;
    return mpz_sgn(number) && mpz_sizeinbase(number, 2) <= p && mpz_scan0(number, 0) < p;
}

int course_restore(struct course *course, const struct snapshot *snapshot, uint64_t end,
                   struct mark *verified, struct error *err)
{
    const json_t *fields = snapshot->fields;
    uint64_t p = course->guard.exponent, shift = field_integer(fields, "first_shift");
    uint64_t iteration = field_integer(fields, "iteration");
    if (!field_is(fields, "kind", course->kind) || (uint64_t)field_integer(fields, "exponent") != p)
        return error_set(err, ERROR_DAMAGED, "it belongs to another job");
    if (iteration > end || shift >= p || !course_is_residue(course, snapshot->numbers[0]))
        return error_set(err, ERROR_DAMAGED, "its iteration, shift or residue is out of range");

    guard_load(&course->guard, fields);
    course->first_shift = shift;
    verified->iteration = iteration;
    mpz_set(verified->value, snapshot->numbers[0]);
    return 0;
}

bool course_save_is_due(const struct course *course)
{
    if (course->checkpoint.dir < 0)
        return false;
    return clock_seconds() >= course->saved_at + course->setup.settings.checkpoint_seconds ||
           memcmp(&course->guard.errors, &course->saved_errors, sizeof course->saved_errors) != 0;
}

int course_save(struct course *course, struct snapshot *snapshot, struct error *err)
{
    course->saved_at = clock_seconds();
    course->saved_errors = course->guard.errors;
    return checkpoint_save(&course->checkpoint, snapshot, err);
}

int course_save_durably(struct course *course, struct snapshot *snapshot, struct error *err)
{
    if (course_save(course, snapshot, err) < 0)
        return -1;
    return checkpoint_flush(&course->checkpoint, err);
}

double course_period(const struct course *course)
{
    return fmax(0.001, fmin(course->setup.settings.checkpoint_seconds, MAX_PERIOD));
}

double course_step_seconds(const struct course *course)
{
    return fmin(1, course_period(course));
}

static double sample_seconds_left(const struct course *course, const struct work_sample *sample)
{
    return sample->seconds > 0 ? course->began + sample->seconds - clock_seconds() : INFINITY;
}

uint64_t course_sample_end(const struct course *course, const struct work_sample *sample,
                           uint64_t iteration, uint64_t end)
{
    if (iteration > 0 && sample_seconds_left(course, sample) <= 0)
        return iteration;
    if (sample->iterations)
        return sample->iterations;
    return sample->seconds > 0 ? INT64_MAX : end;
}

double course_sample_step(const struct course *course, const struct work_sample *sample)
{
    return fmin(course_step_seconds(course), fmax(0.01, sample_seconds_left(course, sample)));
}

int course_sample_chain(const struct course *course, const struct work_sample *sample,
                        struct chain *chain, uint64_t end, struct error *err)
{
    uint64_t stop = course_sample_end(course, sample, chain->iteration, end);
    if (chain->exponent && stop > end)
        stop = end;
    return chain_advance(chain, stop, course_sample_step(course, sample), err);
}

void course_progress(const struct course *course, const struct headway *headway,
                     struct work_progress *progress)
{
    double total = (double)headway->end + headway->extra;
    double done = fmin(total, (double)headway->iteration + headway->extra_done);
    const struct ring *ring = course->guard.ring;
    *progress = (struct work_progress){
        .fraction = total > 0 ? done / total : 1,
        .seconds_left = (total - done) * headway->seconds_each,
        .fft_length = course->guard.length,
        .iteration = headway->iteration,
        .iterations = headway->end,
        .res64_iteration = headway->last_read->iteration,
        .res64 = mpz_get_ui(headway->last_read->value),
        .us_per_iteration = 1e6 * headway->seconds_each,
        .errors = course->guard.errors,
    };
    snprintf(progress->stage, sizeof progress->stage, "%s", course->kind);
    milestones_progress(&course->milestones, progress);
    if (!ring)
        return;
    progress->round_off = ring_round_off(ring);
    snprintf(progress->shape, sizeof progress->shape, "%s", ring_shape(ring));
    snprintf(progress->detail, sizeof progress->detail, "%s", ring_describe(ring));
}

struct result course_result(const struct course *course, uint64_t iteration)
{
    return (struct result){
        .type = course->setup.line.type,
        .fft_length = course->guard.length,
        .errors = course->guard.errors,
        .shift = mersenne_shift_after(course->first_shift, iteration, course->guard.exponent),
    };
}
