#include "daemon/commands/trial.h"

#include "base/clock.h"

enum { SAMPLE_CHECK_SECONDS = 600 };

static int run(const struct work_setup *setup, const struct work_sample *sample,
               struct trial *trial, struct error *err)
{
    *trial = (struct trial){0};
    double began = clock_seconds();
    struct work *job = work_open(setup, err);
    if (!job)
        return -1;
    trial->open_seconds = clock_seconds() - began;

    enum work_state state = WORK_RUNNING;
    while (state != WORK_DONE && state != WORK_FAILED) {
        if (state == WORK_WAITING)
            clock_sleep(0.01);
        if (sample)
            state = work_sample(job, sample, err);
        else
            state = work_advance(job, err);
    }
    trial->run_seconds = clock_seconds() - began - trial->open_seconds;
    work_progress(job, &trial->progress);
    trial->errors = result_error_total(&trial->progress.errors);
    if (!sample)
        trial->finding_count = work_findings(job, trial->findings);
    work_close(job);
    return state == WORK_DONE ? 0 : -1;
}

int trial_run(const struct work_setup *setup, struct trial *trial, struct error *err)
{
    return run(setup, NULL, trial, err);
}

int trial_sample(const struct work_setup *setup, const struct work_sample *sample,
                 struct trial *trial, struct error *err)
{
    struct work_setup bare = *setup;
    bare.dir = -1;
    bare.settings.proof_power = 0;
    bare.settings.checkpoint_seconds = SAMPLE_CHECK_SECONDS;
    if (bare.settings.tuning == WORK_TUNES_IF_LONG)
        bare.settings.tuning = WORK_NEVER_TUNES;
    return run(&bare, sample, trial, err);
}
