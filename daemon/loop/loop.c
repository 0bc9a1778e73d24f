#include "daemon/loop/loop.h"

#include <assert.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"

/* A longer gap between passes means that the process was suspended, which is no fault of a GPU. */
enum { TICK_MS = 200, LONGEST_GAP_MS = 2 * TICK_MS };

struct offloading {
    uv_work_t request;
    struct loop *loop;
    void (*work)(void *data), (*done)(void *data);
    void *data;
};

double loop_now(const struct loop *loop)
{
    uint64_t gap_ms = uv_now(&loop->uv) - loop->passed_at_ms;
    return loop->passed_at + 1e-3 * (double)MIN(gap_ms, LONGEST_GAP_MS);
}

void loop_pass(struct loop *loop)
{
    loop->passed_at = loop_now(loop);
    loop->passed_at_ms = uv_now(&loop->uv);
    for (size_t i = 0; i < loop->watcher_count; i++)
        loop->watchers[i].pass(loop->watchers[i].data);
}

static void on_wake(uv_async_t *wake)
{
    struct loop *loop = wake->data;
    loop->woken = true;
    loop_pass(loop);
    loop->woken = false;
}

static void on_tick(uv_timer_t *timer)
{
    loop_pass(timer->data);
}

int loop_open(struct loop *loop, struct error *err)
{
    int code = uv_loop_init(&loop->uv);
    if (code == 0)
        code = uv_async_init(&loop->uv, &loop->wake, on_wake);
    if (code < 0)
        return error_sys(err, -code, "start the event loop");
    uv_timer_init(&loop->uv, &loop->timer);
    loop->wake.data = loop->timer.data = loop;
    loop->passed_at = 1;
    loop->passed_at_ms = uv_now(&loop->uv);
    return 0;
}

void loop_watch(struct loop *loop, void (*pass)(void *data), void *data)
{
    assert(loop->watcher_count < LOOP_WATCHERS_MAX);
    loop->watchers[loop->watcher_count++] = (struct loop_watcher){pass, data};
}

void loop_changed(struct loop *loop)
{
    uv_async_send(&loop->wake);
}

static void do_offloaded(uv_work_t *request)
{
    struct offloading *offloading = request->data;
    offloading->work(offloading->data);
}

static void on_offloaded(uv_work_t *request, int status)
{
    (void)status;
    struct offloading *offloading = request->data;
    offloading->loop->offloaded--;
    offloading->done(offloading->data);
    if (offloading->loop->stopping)
        loop_changed(offloading->loop);
    free(offloading);
}

void loop_offload(struct loop *loop, void (*work)(void *data), void (*done)(void *data), void *data)
{
    struct offloading *offloading = memory_new(1, sizeof *offloading);
    *offloading = (struct offloading){{.data = offloading}, loop, work, done, data};
    loop->offloaded++;
    uv_queue_work(&loop->uv, &offloading->request, do_offloaded, on_offloaded);
}

void loop_run(struct loop *loop)
{
    uv_timer_start(&loop->timer, on_tick, TICK_MS, TICK_MS);
    uv_run(&loop->uv, UV_RUN_DEFAULT);
}

void loop_stop(struct loop *loop)
{
    loop->restarting = false;
    if (loop->stopping)
        return;
    loop->stopping = true;
    loop->stopped_at = loop_now(loop);
    loop_changed(loop);
}

void loop_restart(struct loop *loop)
{
    loop_stop(loop);
    loop->restarting = true;
}

void loop_quit(struct loop *loop)
{
    uv_stop(&loop->uv);
}
