/* trial.h: one job, run to its end on the calling thread, outside the daemon's queue. */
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
