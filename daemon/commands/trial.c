#include "daemon/commands/trial.h"

#include <math.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/task.h"
#include "base/text.h"

enum { SAMPLE_CHECK_SECONDS = 600 };

/* One job of a trial. */
struct entrant {
    struct work *job;
    struct device *channel; /* in company */
    struct task *thread;
    bool is_sample;
    struct work_sample sample;
    double opened_at;

    int rc;
    struct trial trial;
    struct error err;
};

static int enter(struct entrant *entrant, const struct work_setup *setup,
                 const struct work_sample *sample, struct error *err)
{
    const double began = clock_seconds();
    entrant->job = work_open(setup, err);
    entrant->opened_at = clock_seconds();
    entrant->trial.open_seconds = entrant->opened_at - began;
    entrant->is_sample = sample != NULL;
    if (sample)
        entrant->sample = *sample;
    return entrant->job ? 0 : -1;
}

static void run_to_end(void *data)
{
    struct entrant *entrant = data;
    struct trial *trial = &entrant->trial;
    const double began = clock_seconds();
    enum work_state state = WORK_RUNNING;
    while (state != WORK_DONE && state != WORK_FAILED) {
        if (state == WORK_WAITING)
            clock_sleep(0.01);
        if (entrant->is_sample)
            state = work_sample(entrant->job, &entrant->sample, &entrant->err);
        else
            state = work_advance(entrant->job, &entrant->err);
    }
    trial->run_seconds = clock_seconds() - began;
    work_progress(entrant->job, &trial->progress);
    trial->errors = result_error_total(&trial->progress.errors);
    if (!entrant->is_sample)
        trial->finding_count = work_findings(entrant->job, trial->findings);
    entrant->rc = state == WORK_DONE ? 0 : -1;
}

static int run(const struct work_setup *setup, const struct work_sample *sample,
               struct trial *trial, struct error *err)
{
    struct entrant entrant = {0};
    *trial = (struct trial){0};
    if (enter(&entrant, setup, sample, err) < 0)
        return -1;
    run_to_end(&entrant);
    work_close(entrant.job);
    *trial = entrant.trial;
    if (entrant.rc < 0)
        *err = entrant.err;
    return entrant.rc;
}

int trial_run(const struct work_setup *setup, struct trial *trial, struct error *err)
{
    return run(setup, NULL, trial, err);
}

static struct work_setup bare_setup(const struct work_setup *setup)
{
    struct work_setup bare = *setup;
    bare.dir = -1;
    bare.settings.proof_power = 0;
    bare.settings.checkpoint_seconds = SAMPLE_CHECK_SECONDS;
    if (bare.settings.tuning == WORK_TUNES_IF_LONG)
        bare.settings.tuning = WORK_NEVER_TUNES;
    return bare;
}

int trial_sample(const struct work_setup *setup, const struct work_sample *sample,
                 struct trial *trial, struct error *err)
{
    const struct work_setup bare = bare_setup(setup);
    return run(&bare, sample, trial, err);
}

static int move_to_next_prime(struct workline *line, struct error *err)
{
    mpz_t exponent;
    mpz_init_set_ui(exponent, line->exponent);
    mpz_nextprime(exponent, exponent);
    const struct text text = text_printf("%lu", mpz_get_ui(exponent));
    mpz_clear(exponent);
    return workline_parse(text.chars, line, err) < 0 ? -1 : 0;
}

static int enter_all(struct entrant *entrants, size_t count, const struct work_setup *first,
                     const struct work_sample *sample, struct error *err)
{
    struct work_setup setup = bare_setup(first);
    setup.settings.shares_card = true;
    for (size_t i = 0; i < count; i++) {
        if (i > 0 && move_to_next_prime(&setup.line, err) < 0)
            return -1;
        setup.device = entrants[i].channel = device_open_channel(first->device, err);
        if (!setup.device || enter(&entrants[i], &setup, sample, err) < 0)
            return -1;
    }
    return 0;
}

/* A job's clock runs from its opening, and all are to stop together. */
static void run_all(struct entrant *entrants, size_t count)
{
    const double began = clock_seconds();
    for (struct entrant *entrant = entrants; entrant < entrants + count; entrant++) {
        if (entrant->sample.seconds > 0)
            entrant->sample.seconds += began - entrant->opened_at;
        entrant->thread = task_start(run_to_end, entrant);
    }
    for (size_t i = 0; i < count; i++)
        task_join(entrants[i].thread);
}

/* All began at once, so the card was busy for as long as the squarings of the slowest took. */
static int sum_up(const struct entrant *entrants, size_t count, struct trial *trial,
                  struct error *err)
{
    double microseconds = 0, squarings = 0;
    *trial = (struct trial){.progress = entrants[0].trial.progress};
    for (const struct entrant *entrant = entrants; entrant < entrants + count; entrant++) {
        if (entrant->rc < 0) {
            *err = entrant->err;
            return -1;
        }
        const struct work_progress *progress = &entrant->trial.progress;
        squarings += (double)progress->iteration;
        microseconds = fmax(microseconds, progress->us_per_iteration * (double)progress->iteration);
        trial->errors += entrant->trial.errors;
        trial->open_seconds += entrant->trial.open_seconds;
        trial->run_seconds = fmax(trial->run_seconds, entrant->trial.run_seconds);
    }
    trial->progress.us_per_iteration = microseconds / squarings;
    return 0;
}

int trial_sample_company(const struct work_setup *setup, size_t count,
                         const struct work_sample *sample, struct trial *trial, struct error *err)
{
    struct entrant *entrants = memory_new(count, sizeof *entrants);
    int rc = enter_all(entrants, count, setup, sample, err);
    if (rc == 0) {
        run_all(entrants, count);
        rc = sum_up(entrants, count, trial, err);
    }
    for (size_t i = 0; i < count; i++) {
        work_close(entrants[i].job);
        device_close(entrants[i].channel);
    }
    free(entrants);
    return rc;
}
