/* A PRP or LL line that still needs P-1: two jobs in one folder. P-1 has the GPU whenever it wants
 * it, and the test runs while P-1 rides or waits for a GCD, and after it. */
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/store.h"
#include "gpu/pm1/pm1.h"
#include "gpu/primality.h"

struct jobs {
    struct work_setup setup;
    const struct work_kind *test_kind;
    void *pm1, *test;
    enum work_state pm1_state, test_state;
};

static const struct work_kind *test_kind_for(const struct workline *line)
{
    return line->type == WORK_PRP ? &prp_kind : &ll_kind;
}

static int first_accepts(const struct workline *line, struct error *err)
{
    return test_kind_for(line)->accepts(line, err) < 0 ? -1 : pm1_kind.accepts(line, err);
}

static void first_close(void *data)
{
    struct jobs *jobs = data;
    if (jobs->test)
        jobs->test_kind->close(jobs->test);
    if (jobs->pm1)
        pm1_kind.close(jobs->pm1);
    free(jobs);
}

static void *first_open(const struct work_setup *setup, struct error *err)
{
    struct jobs *jobs = memory_new(1, sizeof *jobs);
    *jobs = (struct jobs){*setup, test_kind_for(&setup->line), pm1_kind.open(setup, err)};
    if (jobs->pm1)
        jobs->test = pm1_ride(jobs->pm1) ? prp_open_with_ride(setup, pm1_ride(jobs->pm1), err)
                                         : jobs->test_kind->open(setup, err);
    if (!jobs->test) {
        first_close(jobs);
        return NULL;
    }
    /* A benchmark times the test, with the ride if there is one. */
    if (setup->settings.bench)
        jobs->pm1_state = WORK_DONE;
    return jobs;
}

static bool has_factor(const struct jobs *jobs)
{
    struct result results[WORK_MAX_RESULTS];
    return jobs->pm1_state == WORK_DONE && pm1_kind.results(jobs->pm1, results) &&
           *results[0].factors;
}

static enum work_state first_advance(void *data, struct error *err)
{
    struct jobs *jobs = data;
    if (jobs->pm1_state != WORK_DONE)
        jobs->pm1_state = pm1_kind.advance(jobs->pm1, err);
    if (jobs->pm1_state == WORK_FAILED || jobs->pm1_state == WORK_RUNNING)
        return jobs->pm1_state;

    /* A short test can end before the GCD does, and its proof is then of no use. */
    if (has_factor(jobs))
        return store_remove(jobs->setup.dir, WORK_PROOF_FILE, err) < 0 ? WORK_FAILED : WORK_DONE;
    if (jobs->test_state != WORK_DONE)
        jobs->test_state = jobs->test_kind->advance(jobs->test, err);
    return jobs->test_state == WORK_DONE ? jobs->pm1_state : jobs->test_state;
}

static int first_checkpoint(void *data, struct error *err)
{
    struct jobs *jobs = data;
    if (jobs->pm1_state != WORK_DONE && pm1_kind.checkpoint(jobs->pm1, err) < 0)
        return -1;
    return jobs->test_state == WORK_DONE ? 0 : jobs->test_kind->checkpoint(jobs->test, err);
}

static void first_progress(const void *data, struct work_progress *progress)
{
    const struct jobs *jobs = data;
    struct work_progress pm1, test;
    pm1_kind.progress(jobs->pm1, &pm1);
    jobs->test_kind->progress(jobs->test, &test);
    double p = (double)jobs->setup.line.exponent, work = pm1_work(jobs->pm1);

    bool is_riding = pm1_ride(jobs->pm1) && ride_state(pm1_ride(jobs->pm1)) == RIDE_GOING;
    bool is_first = pm1.fraction < 1 && !jobs->setup.settings.bench;
    *progress = is_first && !is_riding ? pm1 : test;
    if (is_riding)
        snprintf(progress->detail, sizeof progress->detail, "with P-1 stage 1, %s", pm1.detail);

    /* Until P-1 is through, the test has no speed of its own, or one that the ride slows. */
    if (is_first)
        test.seconds_left = (1 - test.fraction) * p * pm1_squaring_seconds(jobs->pm1);
    progress->seconds_left = test.seconds_left + pm1.seconds_left;
    progress->fraction = (test.fraction * p + pm1.fraction * work) / (p + work);
}

static size_t first_results(const void *data, struct result results[WORK_MAX_RESULTS])
{
    const struct jobs *jobs = data;
    size_t count = pm1_kind.results(jobs->pm1, results);
    if (has_factor(jobs))
        return count;
    struct result test[WORK_MAX_RESULTS];
    jobs->test_kind->results(jobs->test, test);
    results[count] = test[0];
    return count + 1;
}

const struct work_kind pm1_then_prp_kind = {
    "PRP",          first_accepts, first_open,  first_advance, first_checkpoint,
    first_progress, first_results, first_close,
};

const struct work_kind pm1_then_ll_kind = {
    "LL",           first_accepts, first_open,  first_advance, first_checkpoint,
    first_progress, first_results, first_close,
};
