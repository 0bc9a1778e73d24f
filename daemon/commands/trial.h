/* trial.h: a job, or several at once, run to the end outside the daemon's queue. */
#pragma once

#include "gpu/work.h"

struct trial {
    struct work_progress progress;
    struct work_finding findings[WORK_MAX_RESULTS]; /* none in a benchmark */
    size_t finding_count;
    unsigned errors; /* that its checks caught on the way */
    double open_seconds, run_seconds;
};

int trial_run(const struct work_setup *setup, struct trial *trial, struct error *err);

/* A benchmark. It stores nothing, and tunes only if the settings have it do that first. */
int trial_sample(const struct work_setup *setup, const struct work_sample *sample,
                 struct trial *trial, struct error *err);

/* The same for so many tests at once, each on a thread of its own: the setup's line, and then the
 * primes after its exponent. The trial is the first test's, but has the errors of all, and the
 * card's time for one squaring. */
int trial_sample_company(const struct work_setup *setup, size_t count,
                         const struct work_sample *sample, struct trial *trial, struct error *err);
