/* worker.h: the thread that drives one GPU. The loop thread makes all these calls, and none waits
 * for the driver or the disk.
 *
 * The loop gives it turns ahead of need, and collects each when it is over. The thread ends, and
 * frees its device, when it is told to or when the device fails. */
#pragma once

#include "daemon/config/devices.h"
#include "daemon/jobs/state.h"
#include "daemon/loop/loop.h"

enum turn_outcome {
    TURN_RETURNED, /* to be continued, from a checkpoint if it was begun */
    TURN_DONE,
    TURN_FAILED,
};

/* How far a turn has come. */
struct turn_view {
    bool begun;
    bool on_cpu; /* the device is free for the next */
    bool is_done;
    double seconds_working; /* since its first step, which may have built kernels */
    struct work_progress progress;
    struct error_counts first_errors; /* those that it came with */
    struct turn_findings {
        struct work_finding each[WORK_MAX_RESULTS];
        size_t count;
    } findings;
};

/* One job's turn on a GPU. Until it is collected, the loop may change only the first two. */
struct turn {
    struct job *job;                     /* NULL once it has been cancelled */
    struct turn_findings taken_findings; /* those that the loop has seen */
    uint64_t job_id;
    bool is_local;
    struct work_setup setup; /* the worker fills in the device and the folder */

    enum turn_outcome outcome;
    struct turn_view view;
    double seconds, first_fraction;
    struct error err;

    /* The worker's own. */
    TAILQ_ENTRY(turn) link;
    struct work *work;
    double first_step_ended;
    bool taken, recalled, cancelled;
};

struct worker_setup {
    struct chosen_device device;
    bool after_failure; /* look for the device afresh, and try it before taking work */
    const char *cache_dir;
    const struct state *state;
    struct loop *loop; /* woken when there is a turn to collect, or its phase changes */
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

/* `turn` is from memory_new. */
void worker_give(struct worker *worker, struct turn *turn);

/* Frees the turn and returns true, unless the worker has taken it up. */
bool worker_withdraw(struct worker *worker, struct turn *turn);

/* Has the job saved and returned. */
void worker_recall(struct worker *worker, struct turn *turn);

/* Has the job dropped. From now on it cannot reach its folder, even if its call returns late. */
void worker_cancel(struct worker *worker, struct turn *turn);

/* Has every job saved and returned, and the thread end. */
void worker_stop(struct worker *worker);

/* The next turn that is over, which the caller frees, or NULL. */
struct turn *worker_collect(struct worker *worker);

void worker_look(struct worker *worker, struct worker_view *view);
void worker_look_at(struct worker *worker, const struct turn *turn, struct turn_view *view);

/* Frees a worker that has ended, with any turns that it still has. */
void worker_free(struct worker *worker);
