/* worker.h: the thread that drives one GPU, with those of the jobs that share it. The loop thread
 * makes all these calls, and none waits for the driver or the disk.
 *
 * The loop gives it turns ahead of need, and collects each when it is over. The thread ends, and
 * frees its device, when it is told to or when the device fails. */
#pragma once

#include "daemon/cards/desk.h"
#include "daemon/config/devices.h"
#include "daemon/jobs/state.h"

struct worker_setup {
    struct chosen_device device;
    bool after_failure; /* look for the device afresh, and try it before taking work */
    const char *cache_dir;
    const struct state *state;
    struct loop *loop; /* woken when there is a turn to collect, or its phase changes */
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
