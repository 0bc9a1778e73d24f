#include "daemon/commands/trial.h"

#include "base/clock.h"

int trial_run(const struct work_setup *setup, struct trial *trial, struct error *err)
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
        state = work_advance(job, err);
    }
    trial->run_seconds = clock_seconds() - began - trial->open_seconds;
    work_progress(job, &trial->progress);
    trial->errors = result_error_total(&trial->progress.errors);
    if (state == WORK_DONE && !setup->settings.bench)
        trial->finding_count = work_findings(job, trial->findings);
    work_close(job);
    return state == WORK_DONE ? 0 : -1;
}
