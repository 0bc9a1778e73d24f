#include "gpu/tf/tf.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/memory.h"
#include "gpu/tf/choose.h"
#include "gpu/tf/state.h"

enum { MAX_FAULTS = 3, LEAST_MEMORY = 1 << 21 };

/* The time taken by fewer candidates than this is all overhead, and forecasts nothing. */
static const double telling_candidates = 1 << 20;

static const double fading_seconds = 30;

/* Candidates over time, with older ones fading so that the speed stays current. */
struct meter {
    double candidates, seconds, last;
};

struct tf_job {
    struct work_setup setup;
    struct tf_search *search;
    uint64_t memory; /* that the search may take */
    struct tf_method method;
    bool searching; /* the search has begun on the level in hand */
    struct tf_state state, saved;
    struct checkpoint checkpoint;
    double saved_at;
    unsigned faults;                 /* since it was opened */
    const struct tf_tester *suspect; /* of the faults, once they have come back */
    struct meter meter;
    bool is_sample;        /* a benchmark, which goes on after a factor */
    double sample_seconds; /* 0 for no limit */
};

static int accepts(const struct workline *line, struct error *err)
{
    if (line->exponent > TF_MAX_EXPONENT)
        return error_set(err, ERROR_INPUT, "trial factoring takes exponents up to %" PRIu64,
                         (uint64_t)TF_MAX_EXPONENT);
    if (line->bit_hi > TF_MAX_BITS)
        return error_set(err, ERROR_INPUT, "trial factoring goes up to %d bits", TF_MAX_BITS);
    return 0;
}

static void close_job(void *data)
{
    struct tf_job *job = data;
    struct error ignored;
    checkpoint_flush(&job->checkpoint, &ignored);
    tf_search_free(job->search);
    free(job);
}

static void *open_job(const struct work_setup *setup, struct error *err)
{
    if (setup->settings.transform == TRANSFORM_FP64 && !setup->device->info.has_fp64) {
        error_set(err, ERROR_INPUT, "%s has no FP64 arithmetic", setup->device->info.name);
        return NULL;
    }
    struct tf_job *job = memory_new(1, sizeof *job);
    job->setup = *setup;
    job->memory = setup->settings.memory ? setup->settings.memory : setup->device->info.memory / 2;
    job->search = tf_search_new(setup->device, job->memory);
    job->checkpoint = (struct checkpoint){setup->dir, TF_CHECKPOINT};
    if (tf_state_load(&job->state, &setup->line, &job->checkpoint, err) < 0) {
        close_job(job);
        return NULL;
    }
    job->saved = job->state;
    job->saved_at = clock_seconds();
    return job;
}

static int save(struct tf_job *job, struct error *err)
{
    job->saved = job->state;
    job->saved_at = clock_seconds();
    return tf_state_save(&job->state, &job->setup.line, &job->checkpoint, err);
}

static bool is_level_complete(const struct tf_job *job)
{
    return job->state.cursor.class == TF_CLASSES;
}

/* The level of the largest factor so far, or 0. It may be above the level in hand. */
static unsigned highest_factor_bits(const struct tf_job *job)
{
    const struct tf_factors *factors = &job->state.factors;
    if (factors->count == 0)
        return 0;
    return wide_bit_length(factors->primes[factors->count - 1]);
}

static bool is_done(const struct tf_job *job)
{
    if (job->sample_seconds > 0 && job->meter.seconds >= job->sample_seconds)
        return true;
    if (!is_level_complete(job))
        return false;
    if (job->state.bits == job->setup.line.bit_hi)
        return true;
    if (job->setup.settings.tf_continue || job->is_sample)
        return false;
    return job->state.factors.count > 0 && highest_factor_bits(job) <= job->state.bits;
}

static bool has_speed(const struct tf_job *job)
{
    return job->meter.candidates > (job->is_sample ? 0 : telling_candidates);
}

static int begin_level(struct tf_job *job, struct error *err)
{
    const struct tf_range range = tf_state_range(&job->state, &job->setup.line);
    if (!tf_seek(&range, &job->state.cursor))
        return 0;

    const struct tf_request request = {range, job->state.cursor, job->setup.settings.transform,
                                       job->suspect};
    if (tf_choose(job->setup.device, job->search, &request, &job->method, err) < 0)
        return -1;
    if (tf_search_begin(job->search, &range, job->state.cursor, &job->method, err) < 0)
        return -1;
    job->searching = true;
    if (!has_speed(job))
        job->meter = (struct meter){0};
    job->meter.last = clock_seconds();
    return 0;
}

static void meter_add(struct meter *meter, double candidates, bool fades)
{
    const double now = clock_seconds();
    const double kept = fades ? exp((meter->last - now) / fading_seconds) : 1;
    meter->candidates = meter->candidates * kept + candidates;
    meter->seconds = meter->seconds * kept + now - meter->last;
    meter->last = now;
}

static int take_step(struct tf_job *job, struct error *err)
{
    if (is_level_complete(job)) {
        job->state.bits++;
        job->state.cursor = (struct tf_cursor){0};
        job->searching = false;
    }
    if (!job->searching)
        return begin_level(job, err);

    struct tf_outcome outcome;
    if (tf_search_next(job->search, &outcome, err) < 0)
        return -1;
    for (unsigned i = 0; i < outcome.divisor_count; i++)
        if (tf_factors_add(&job->state.factors, &job->setup.line, outcome.divisors[i], err) < 0)
            return -1;
    job->state.cursor = outcome.reached;
    meter_add(&job->meter, (double)outcome.candidates, !job->is_sample);
    return 0;
}

/* Another program may hold most of the device's memory. */
static int use_less_memory(struct tf_job *job)
{
    if (job->memory < 4 * LEAST_MEMORY)
        return -1;
    job->memory /= 4;
    tf_search_free(job->search);
    job->search = tf_search_new(job->setup.device, job->memory);
    job->searching = false;
    return 0;
}

/* The arithmetic gets only spot checks, so the launches before a failed one are in doubt too. */
static int recover(struct tf_job *job, struct error *err)
{
    if (err->kind == ERROR_MEMORY)
        return use_less_memory(job);
    if (err->kind != ERROR_DEVICE || ++job->faults == MAX_FAULTS)
        return -1;
    log_warning("M%" PRIu64 ": %s; going back to the last checkpoint", job->setup.line.exponent,
                err->text);
    /* A fault that comes back may lie in the kernel or its compiler. */
    if (job->faults > 1)
        job->suspect = job->method.tester;
    job->saved.faults++;
    job->saved.factors = job->state.factors; /* the host has verified these */
    job->state = job->saved;
    job->searching = false;
    job->saved_at = clock_seconds();
    return 0;
}

static enum work_state advance(void *data, struct error *err)
{
    struct tf_job *job = data;
    const double until = clock_seconds() + fmin(1, job->setup.settings.checkpoint_seconds);
    const unsigned factors_before = job->state.factors.count;
    while (!is_done(job)) {
        if (take_step(job, err) < 0 && recover(job, err) < 0)
            return WORK_FAILED;
        /* The caller makes a new factor durable, so it gets it at once. */
        if (job->state.factors.count > factors_before || clock_seconds() >= until)
            break;
    }
    if (is_done(job))
        return WORK_DONE;
    const bool is_due = clock_seconds() - job->saved_at >= job->setup.settings.checkpoint_seconds;
    if (is_due && save(job, err) < 0)
        return WORK_FAILED;
    return WORK_RUNNING;
}

static enum work_state sample(void *data, const struct work_sample *limits, struct error *err)
{
    struct tf_job *job = data;
    job->is_sample = true;
    job->sample_seconds = limits->seconds;
    return advance(job, err);
}

static int checkpoint(void *data, struct error *err)
{
    struct tf_job *job = data;
    if (save(job, err) < 0)
        return -1;
    return checkpoint_flush(&job->checkpoint, err);
}

/* PrimeNet's credit for a level, which is higher where Prime95's own code was slower. */
static double ghz_days(uint64_t exponent, unsigned bits)
{
    double rate = 0.016968;
    if (bits <= 62)
        rate = 0.011160;
    else if (bits <= 64)
        rate = 0.017832;
    return rate * exp2(bits - 48.0) * 1680 / (double)exponent;
}

static void report_progress(const void *data, struct work_progress *progress)
{
    const struct tf_job *job = data;
    const struct workline *line = &job->setup.line;
    const unsigned bits = job->state.bits;
    const struct tf_range level = tf_level(line->exponent, bits);
    const struct tf_range ours = tf_state_range(&job->state, line);

    /* In units of the level in hand; each level is twice the one before. */
    double size = fmax(tf_remaining(&level, (struct tf_cursor){0}), 1);
    double top = exp2(line->bit_hi + 1.0 - bits), whole = top - exp2(line->bit_lo + 1.0 - bits);
    double left = top - 2 + tf_remaining(&ours, job->state.cursor) / size;

    *progress = (struct work_progress){.fraction = 1 - left / whole,
                                       .errors.corrupt_state = job->state.faults};
    snprintf(progress->stage, sizeof progress->stage, "TF%u", bits);
    if (job->method.tester)
        snprintf(progress->detail, sizeof progress->detail, "%s kernel, %u to %u bits",
                 job->method.tester->name, bits - 1, bits);
    if (has_speed(job)) {
        double levels_per_second = job->meter.candidates / job->meter.seconds / size;
        progress->seconds_left = left / levels_per_second;
        progress->ghz_days_per_day = levels_per_second * ghz_days(line->exponent, bits) * 86400;
    }
}

/* Until the job is done, only its factors are worth reporting, with no claim to a whole range. */
static size_t results(const void *data, struct result results[WORK_MAX_RESULTS])
{
    const struct tf_job *job = data;
    struct result *result = &results[0];
    *result = (struct result){.type = WORK_TF, .bit_lo = job->setup.line.bit_lo};
    tf_factors_format(&job->state.factors, result->factors);
    if (is_done(job) && is_level_complete(job)) {
        result->bit_hi = job->state.bits;
        result->range_complete = true;
        return 1;
    }
    result->bit_hi = highest_factor_bits(job);
    return job->state.factors.count > 0 ? 1 : 0;
}

static size_t saved_results(int dir, const struct workline *line,
                            struct result saved[WORK_MAX_RESULTS])
{
    struct tf_job job = {.setup.line = *line, .checkpoint = {dir, TF_CHECKPOINT}};
    if (tf_state_load(&job.state, line, &job.checkpoint, &(struct error){0}) < 0)
        return 0;
    if (job.state.factors.count == 0)
        return 0;
    return results(&job, saved);
}

static double nominal_seconds(const struct workline *line)
{
    /* A candidate is 2kp + 1, and a middling card does 5000 GHz-days a day. */
    double width = ldexp(1, (int)line->bit_hi) - ldexp(1, (int)line->bit_lo);
    return 7e-12 * width / (2 * (double)line->exponent);
}

const struct work_kind tf_kind = {
    .most_assignments = 1000,
    .nominal_seconds = nominal_seconds,
    .paced_as = WORK_TF,
    .accepts = accepts,
    .saved_results = saved_results,
    .open = open_job,
    .advance = advance,
    .sample = sample,
    .checkpoint = checkpoint,
    .progress = report_progress,
    .results = results,
    .close = close_job,
};
