/* worker.h: the thread that drives one GPU. The loop thread makes all these calls, and none waits
 * for the driver or the disk.
 *
 * The loop gives it tickets ahead of need, and collects each when it is over. The thread ends, and
 * frees its device, when it is told to or when the device fails. */
#pragma once

#include <uv.h>

#include "daemon/cards/devices.h"
#include "daemon/jobs/state.h"

enum ticket_outcome {
    TICKET_RETURNED, /* to be continued, from a checkpoint if it was begun */
    TICKET_DONE,
    TICKET_FAILED,
};

/* How far a ticket has come. */
struct ticket_view {
    bool begun;
    bool on_cpu;            /* the device is free for the next */
    double seconds_working; /* since its first step, which may have built kernels */
    struct work_progress progress;
    struct error_counts first_errors; /* those that it came with */
};

/* One job's turn on a GPU. Until it is collected, the loop may touch `job` alone. */
struct ticket {
    struct job *job;
    uint64_t job_id;
    struct work_setup setup; /* the worker fills in the device and the folder */

    enum ticket_outcome outcome;
    struct ticket_view view;
    double seconds, first_fraction;
    struct error err;
    struct result results[WORK_MAX_RESULTS];
    size_t result_count;

    /* The worker's own. */
    TAILQ_ENTRY(ticket) link;
    const struct work_kind *kind;
    void *instance;
    double first_step_ended;
    bool taken, recalled, cancelled;
};

struct worker_setup {
    struct chosen_device device;
    bool after_failure; /* look for the device afresh, and try it before taking work */
    const char *cache_dir;
    const struct state *state;
    uv_async_t *wake; /* sent when there is a ticket to collect, or its phase changes */
};

enum worker_phase { WORKER_OPENING, WORKER_WORKING, WORKER_ENDED };

struct worker_view {
    enum worker_phase phase;
    bool idle;
    bool has_work;       /* that a stop should wait to save */
    uint64_t steps;      /* rises whenever a call that may block returns */
    struct job *in_call; /* whose call it is in now, if any */
    bool failed;
    struct error err;
};

struct worker *worker_start(const struct worker_setup *setup, struct error *err);

/* `ticket` is from memory_new. */
void worker_give(struct worker *worker, struct ticket *ticket);

/* Frees the ticket and returns true, unless the worker has taken it up. */
bool worker_withdraw(struct worker *worker, struct ticket *ticket);

/* Has the job saved and returned. */
void worker_recall(struct worker *worker, struct ticket *ticket);

/* Has the job dropped. From now on it cannot reach its folder, even if its call returns late. */
void worker_cancel(struct worker *worker, struct ticket *ticket);

/* Has every job saved and returned, and the thread end. */
void worker_stop(struct worker *worker);

/* The next ticket that is over, which the caller frees, or NULL. */
struct ticket *worker_collect(struct worker *worker);

void worker_look(struct worker *worker, struct worker_view *view);
void worker_look_at(struct worker *worker, const struct ticket *ticket, struct ticket_view *view);

/* Frees a worker that has ended, with any tickets that it still has. */
void worker_free(struct worker *worker);
