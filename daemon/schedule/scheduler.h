/* scheduler.h: which job runs where, and whether more are wanted. For the loop thread. */
#pragma once

#include "daemon/jobs/source.h"
#include "daemon/schedule/budget.h"

struct scheduler {
    struct cards *cards;
    const struct source *source;
    bool leaving;    /* fetch and reserve nothing, as the node is to be retired */
    bool until_done; /* fetch nothing, and exit once the queue is finished and reported */
    bool after_job;  /* fetch and start nothing, and exit once the running jobs end */

    /* Kept by leaving.h. */
    bool has_left; /* it is leaving, and nothing is held */
    double next_leaving_look;

    /* Kept by closing.h. */
    struct budget budget;
    bool leaves_for_budget; /* and not by an order, so the next start is not bound by it */
    double next_closing_look;
};

/* Hands jobs to the GPUs that have room. */
void scheduler_dispatch(struct scheduler *scheduler);

/* Whether a source may fetch new work at all. */
bool scheduler_wants_work(const struct scheduler *scheduler);

/* Whether every job is over, or else needs the operator. */
bool scheduler_is_done(const struct scheduler *scheduler);

/* What keeps the job from running, or last did; otherwise "". */
const char *scheduler_why_waiting(const struct cards *cards, const struct job *job);
