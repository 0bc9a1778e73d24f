/* loop.h: the event loop, its clock, and its way to wait for the disk. All calls but loop_changed
 * are for the loop thread, which never calls a driver and never waits on a disk or a network.
 *
 * Whatever changes anything calls loop_changed. That brings on a pass, in which each watcher looks
 * at the state as it is, so that nothing depends on the order of events. A timer runs passes too.
 */
#pragma once

#include <stdbool.h>
#include <uv.h>

#include "base/error.h"

enum { LOOP_WATCHERS_MAX = 32 };

/* Called from the loop when a request that had to wait is over: with NULL, or with its error. */
typedef void completion(void *data, const struct error *err);

struct loop {
    uv_loop_t uv;
    bool woken;       /* a change brought on this pass, rather than the timer */
    size_t offloaded; /* calls of loop_offload that are not over */
    bool stopping;
    bool restarting; /* the stop leads to a new process */
    double stopped_at;

    /* The loop's own. */
    uv_async_t wake;
    uv_timer_t timer;
    double passed_at;      /* the last pass by loop_now, */
    uint64_t passed_at_ms; /* and by libuv's clock */
    struct loop_watcher {
        void (*pass)(void *data);
        void *data;
    } watchers[LOOP_WATCHERS_MAX];
    size_t watcher_count;
};

int loop_open(struct loop *loop, struct error *err);

/* The clock of all the daemon's schedules, in seconds and always above 0. Setting the date does
 * not move it, and it stands still while the process is suspended. */
double loop_now(const struct loop *loop);

/* Has pass(data) called in every pass, after the watchers that came before it. */
void loop_watch(struct loop *loop, void (*pass)(void *data), void *data);

/* Any thread may call it. */
void loop_changed(struct loop *loop);

/* Calls work(data) on the thread pool, and then done(data) on the loop. */
void loop_offload(struct loop *loop, void (*work)(void *data), void (*done)(void *data),
                  void *data);

/* Runs one pass now. */
void loop_pass(struct loop *loop);

/* Runs until loop_quit. */
void loop_run(struct loop *loop);

/* Sets `stopping`, which tells every module to save its work and start no more. */
void loop_stop(struct loop *loop);

/* The same, and sets `restarting`, which a later loop_stop clears. */
void loop_restart(struct loop *loop);

void loop_quit(struct loop *loop);
