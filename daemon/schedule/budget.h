/* budget.h: how much more a node may take on under time_budget and job_budget. For the loop thread.
 *
 * The last part of a time budget is kept for reporting and giving back, and the end of that for
 * stopping. A CERT is the server's errand, and is not counted among the jobs. */
#pragma once

#include "daemon/cards/cards.h"

struct budget {
    const struct cards *cards; /* NULL where no budget applies */
    double started_at;         /* by clock_seconds, as a rent runs on while a process is stopped */
    uint64_t jobs_before;      /* finished before owld last restarted itself */
    bool is_spent;             /* start nothing more; set by closing.h */
};

/* Seconds from now until work ends, until owld stops whatever is left, and until it must be gone.
 * Each is INFINITY with no time budget. */
double budget_seconds_to_work(const struct budget *budget);
double budget_seconds_to_stop(const struct budget *budget);
double budget_seconds_left(const struct budget *budget);

uint64_t budget_jobs_done(const struct budget *budget);

/* To finish, and of those to give to a GPU. INFINITY with no job budget. */
double budget_jobs_left(const struct budget *budget);
double budget_jobs_to_start(const struct budget *budget);

bool budget_lets_start(const struct budget *budget, const struct job *job);

/* Tuning takes a minute, and a stop has to wait for the kernels that it is building. */
bool budget_lets_tune(const struct budget *budget);

/* How many of the `wanted` jobs to fetch for a GPU that is busy for so long. They are taken to be
 * like its last, and until that is measured it gets one at a time. */
size_t budget_limit_fetch(const struct budget *budget, const struct gpu *gpu, double busy_seconds,
                          size_t wanted);
