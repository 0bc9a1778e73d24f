#include "gpu/work.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"
#include "base/store.h"
#include "gpu/cert/cert.h"
#include "gpu/checked/milestones.h"
#include "gpu/ecm/ecm.h"
#include "gpu/ll/ll.h"
#include "gpu/pm1/pm1.h"
#include "gpu/prp/prp.h"
#include "gpu/residue/convoy.h"
#include "gpu/tf/tf.h"

static const struct work_kind *const kinds[] = {
    [WORK_TF] = &tf_kind, [WORK_PM1] = &pm1_kind,   [WORK_PRP] = &prp_kind,
    [WORK_LL] = &ll_kind, [WORK_CERT] = &cert_kind, [WORK_ECM] = &ecm_kind,
};
_Static_assert(COUNT_OF(kinds) == WORK_TYPES, "a row for each kind");

/* What a job that shares the card holds, with its ring's own buffers. A small one's are for
 * batches. */
enum { COMPANY_REGISTERS = 12, BATCHED_REGISTERS = 32, BATCHED_TESTS = 8 };

/* P-1 before a test is a second job in the test's folder. It has the device whenever it wants it,
 * and the test runs while P-1 rides or waits for a GCD, and after it. */
struct work {
    struct work_setup setup;
    const struct work_kind *kind;
    void *job, *pm1; /* the second is NULL unless P-1 comes first */
    enum work_state job_state, pm1_state;
    bool is_done;
};

const struct work_kind *work_kind_of(enum work_type type)
{
    return kinds[type];
}

static bool pm1_comes_first(const struct workline *line)
{
    bool is_test = kind_of(line->type)->outcome == OUTCOME_VERDICT;
    return is_test && line->tests_saved > 0 && line->exponent > 2;
}

const struct work_kind *work_kind_for(const struct workline *line, struct error *err)
{
    const struct work_kind *kind = kinds[line->type];
    if (kind->accepts(line, err) < 0)
        return NULL;
    if (pm1_comes_first(line) && pm1_kind.accepts(line, err) < 0)
        return NULL;
    return kind;
}

bool work_can_share_card(const struct workline *line)
{
    if (pm1_comes_first(line) && !pm1_kind.can_share_card)
        return false;
    return kinds[line->type] && kinds[line->type]->can_share_card;
}

bool work_opens_alone(const struct workline *line)
{
    return kinds[line->type]->opens_alone || (pm1_comes_first(line) && pm1_kind.opens_alone);
}

bool seating_holds(const struct seating *seating, uint64_t exponent)
{
    return exponent >= seating->least_exponent && exponent <= seating->most_exponent;
}

bool work_may_gain_by_company(const struct device_info *info, uint64_t exponent)
{
    return info->is_gpu && exponent >= MIN_DEVICE_EXPONENT;
}

uint64_t work_company_memory(const struct device_info *info, uint64_t setting)
{
    return (setting ? MIN(info->memory, setting) : info->memory) / 4;
}

int work_find_seating(const struct work_setup *setup, struct seating *seating, struct error *err)
{
    const struct ring_options options = work_ring_options(&setup->settings, false);
    const uint64_t exponent = setup->line.exponent;
    struct convoy_advice advice = {.least_exponent = exponent};
    const int rc = convoy_advise(&advice, setup->device, exponent, &options, err);
    const unsigned registers = advice.tests < BATCHED_TESTS ? COMPANY_REGISTERS : BATCHED_REGISTERS;
    *seating = (struct seating){
        .length = advice.length,
        .least_exponent = MIN(advice.least_exponent, exponent),
        .most_exponent = MAX(advice.most_exponent, exponent),
        .seats = 1,
        .memory_each = registers * advice.register_size,
    };
    if (rc < 0 || advice.tests < 2)
        return rc;
    const uint64_t memory = work_company_memory(&setup->device->info, setup->settings.memory);
    seating->seats = (unsigned)MAX(MIN(advice.tests, memory / seating->memory_each), 1);
    return 0;
}

void work_close(struct work *work)
{
    if (!work)
        return;
    if (work->job)
        work->kind->close(work->job);
    if (work->pm1)
        pm1_kind.close(work->pm1);
    free(work);
}

static int open_jobs(struct work *work, struct error *err)
{
    work->kind = work_kind_for(&work->setup.line, err);
    if (!work->kind)
        return -1;
    if (pm1_comes_first(&work->setup.line)) {
        bool may_ride = work->kind->carries_rider && work->kind->carries_rider(&work->setup.line);
        work->pm1 = pm1_open_before_test(&work->setup, may_ride, err);
        if (!work->pm1)
            return -1;
        work->setup.rider = pm1_rider(work->pm1);
    } else {
        work->pm1_state = WORK_DONE;
    }
    work->job = work->kind->open(&work->setup, err);
    return work->job ? 0 : -1;
}

struct work *work_open(const struct work_setup *setup, struct error *err)
{
    struct work *work = memory_new(1, sizeof *work);
    work->setup = *setup;
    if (open_jobs(work, err) < 0) {
        work_close(work);
        return NULL;
    }
    return work;
}

static bool pm1_has_factor(const struct work *work)
{
    struct result results[WORK_MAX_RESULTS];
    return work->pm1 && pm1_kind.results(work->pm1, results) > 0 && *results[0].factors;
}

/* A short test can end before the GCD that finds a factor does, and its proof is then of no use. */
static enum work_state drop_proof(const struct work *work, struct error *err)
{
    if (store_remove(work->setup.dir, WORK_PROOF_FILE, err) < 0)
        return WORK_FAILED;
    return WORK_DONE;
}

static enum work_state advance_jobs(struct work *work, struct error *err)
{
    if (work->pm1_state != WORK_DONE)
        work->pm1_state = pm1_kind.advance(work->pm1, err);
    if (work->pm1_state == WORK_FAILED || work->pm1_state == WORK_RUNNING)
        return work->pm1_state;

    if (pm1_has_factor(work))
        return drop_proof(work, err);
    if (work->job_state != WORK_DONE)
        work->job_state = work->kind->advance(work->job, err);
    return work->job_state == WORK_DONE ? work->pm1_state : work->job_state;
}

enum work_state work_advance(struct work *work, struct error *err)
{
    enum work_state state = advance_jobs(work, err);
    work->is_done = state == WORK_DONE;
    return state;
}

static bool wants_card_alone(const struct work_kind *kind, const void *job)
{
    return kind->wants_card_alone && kind->wants_card_alone(job);
}

bool work_wants_card_alone(const struct work *work)
{
    if (work->pm1_state != WORK_DONE && wants_card_alone(&pm1_kind, work->pm1))
        return true;
    return wants_card_alone(work->kind, work->job);
}

enum work_state work_sample(struct work *work, const struct work_sample *sample, struct error *err)
{
    /* It times the test, with the ride if there is one. */
    work->pm1_state = WORK_DONE;
    return work->kind->sample(work->job, sample, err);
}

int work_checkpoint(struct work *work, struct error *err)
{
    if (work->pm1_state != WORK_DONE && pm1_kind.checkpoint(work->pm1, err) < 0)
        return -1;
    if (work->job_state == WORK_DONE)
        return 0;
    return work->kind->checkpoint(work->job, err);
}

void work_progress(const struct work *work, struct work_progress *progress)
{
    work->kind->progress(work->job, progress);
    if (!work->pm1)
        return;

    struct work_progress pm1, test = *progress;
    pm1_kind.progress(work->pm1, &pm1);
    double p = (double)work->setup.line.exponent, pm1_size = pm1_work(work->pm1);
    bool pm1_is_going = pm1.fraction < 1 && work->pm1_state != WORK_DONE;
    if (pm1_is_riding(work->pm1))
        snprintf(progress->detail, sizeof progress->detail, "with P-1 stage 1, %s", pm1.detail);
    else if (pm1_is_going)
        *progress = pm1;
    progress->milestone = test.milestone;
    progress->interim = test.interim;

    /* Until P-1 is through, the test has no speed of its own, or one that the ride slows. */
    if (pm1_is_going)
        test.seconds_left = (1 - test.fraction) * p * pm1_squaring_seconds(work->pm1);
    progress->seconds_left = test.seconds_left + pm1.seconds_left;
    progress->fraction = (test.fraction * p + pm1.fraction * pm1_size) / (p + pm1_size);
    progress->fraction_in_hand = pm1.fraction_in_hand * pm1_size / (p + pm1_size);
}

json_t *work_read_milestones(int dir, struct error *err)
{
    return milestones_read(dir, err);
}

size_t work_saved_results(int dir, const struct workline *line,
                          struct result results[WORK_MAX_RESULTS])
{
    const struct work_kind *kind = kinds[line->type];
    size_t count = 0;
    if (pm1_comes_first(line))
        count = pm1_kind.saved_results(dir, line, results);
    const bool test_is_needed = count == 0 || !*results[0].factors;
    if (!test_is_needed || !kind->saved_results)
        return count;

    struct result own[WORK_MAX_RESULTS];
    const size_t own_count = kind->saved_results(dir, line, own);
    for (size_t i = 0; i < own_count; i++)
        results[count++] = own[i];
    return count;
}

size_t work_findings(const struct work *work, struct work_finding findings[WORK_MAX_RESULTS])
{
    struct result results[WORK_MAX_RESULTS];
    size_t count = 0;
    bool test_is_needed = work->pm1_state == WORK_DONE;
    if (work->pm1 && pm1_kind.results(work->pm1, results) > 0) {
        /* A factor is the job's last finding. */
        test_is_needed = !*results[0].factors;
        findings[count++] = (struct work_finding){results[0], test_is_needed || work->is_done};
    }

    size_t own = work->kind->results(work->job, results);
    for (size_t i = 0; i < own; i++)
        if (test_is_needed || results[i].is_prime)
            findings[count++] = (struct work_finding){results[i], work->is_done};
    return count;
}
