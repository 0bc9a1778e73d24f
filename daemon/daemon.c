#include "daemon/daemon.h"

#include <malloc.h>
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/options.h"
#include "daemon/cards/crash.h"
#include "daemon/cards/roster.h"
#include "daemon/control/requests.h"
#include "daemon/primenet/primenet.h"
#include "daemon/schedule/scheduler.h"

enum { TICK_MS = 200, HOPELESS_FAILURES = 5 };

/* The longest that a stop waits for the GPUs, the disk and the hook together. */
static const double stop_seconds = 60;
static const double roster_interval = 600;

struct offloading {
    uv_work_t request;
    struct daemon *daemon;
    void (*work)(void *data), (*done)(void *data);
    void *data;
};

static void do_offloaded(uv_work_t *request)
{
    struct offloading *offloading = request->data;
    offloading->work(offloading->data);
}

static void on_offloaded(uv_work_t *request, int status)
{
    (void)status;
    struct offloading *offloading = request->data;
    offloading->daemon->offloaded--;
    offloading->done(offloading->data);
    if (offloading->daemon->stopping)
        daemon_changed(offloading->daemon);
    free(offloading);
}

void daemon_offload(struct daemon *daemon, void (*work)(void *data), void (*done)(void *data),
                    void *data)
{
    struct offloading *offloading = memory_new(1, sizeof *offloading);
    *offloading = (struct offloading){{.data = offloading}, daemon, work, done, data};
    daemon->offloaded++;
    uv_queue_work(&daemon->loop, &offloading->request, do_offloaded, on_offloaded);
}

void daemon_changed(struct daemon *daemon)
{
    uv_async_send(&daemon->wake);
}

bool daemon_uses_outbox(const struct daemon *daemon)
{
    return *daemon->config.user || daemon->one_off;
}

void daemon_stop(struct daemon *daemon)
{
    if (daemon->stopping)
        return;
    daemon->stopping = true;
    daemon->stopped_at = daemon->now;
    sd_notify(0, "STOPPING=1");
    primenet_stop(daemon);
    queue_retry(daemon);
    daemon_changed(daemon);
}

static void fail(struct daemon *daemon, const struct error *err)
{
    daemon->exit_status = exit_status_for(err);
    daemon_stop(daemon);
}

static bool has_assigned_jobs(const struct daemon *daemon)
{
    for (size_t i = 0; i < daemon->gpu_count; i++)
        if (daemon->gpus[i].job_count)
            return true;
    return false;
}

static bool has_runnable_job(const struct daemon *daemon)
{
    for (struct job *job = TAILQ_FIRST(&daemon->queue.waiting); job; job = TAILQ_NEXT(job, link)) {
        for (size_t i = 0; i < daemon->gpu_count; i++) {
            const struct gpu *gpu = &daemon->gpus[i];
            if (job->place == PLACE_FINISHED || (!job->held && scheduler_allows(daemon, gpu, job) &&
                                                 gpu->failures_in_a_row < HOPELESS_FAILURES))
                return true;
        }
    }
    return false;
}

/* Whether all that --until-done waits for is over. */
static bool is_done(struct daemon *daemon)
{
    return daemon->gpu_count && !daemon->queue.writes && !has_assigned_jobs(daemon) &&
           !has_runnable_job(daemon) && primenet_is_settled(daemon);
}

static void stop_if_done(struct daemon *daemon, bool preparing)
{
    if (daemon->after_job && !has_assigned_jobs(daemon))
        daemon_stop(daemon);
    if (daemon->stopping || !daemon->until_done || preparing || !is_done(daemon))
        return;
    if (daemon->queue.waiting_count) {
        log_error("%s cannot be run, and will be tried again at the next start",
                  text_count((long long)daemon->queue.waiting_count, "job").chars);
        daemon->exit_status = EXIT_FAILED;
    }
    if (daemon->primenet && *daemon->config.user && daemon->queue.outbox_count) {
        log_error("%s cannot be reported, and will be tried again at the next start",
                  text_count((long long)daemon->queue.outbox_count, "job").chars);
        daemon->exit_status = EXIT_FAILED;
    }
    daemon_stop(daemon);
}

/* Returns whether all is saved, or it is time to leave without it. */
static bool wind_down(struct daemon *daemon, bool hook_runs)
{
    bool working = false;
    for (size_t i = 0; i < daemon->gpu_count; i++)
        working |= daemon->gpus[i].worker != NULL;
    if (!working)
        roster_save(daemon);
    return (!working && !daemon->offloaded && !hook_runs) ||
           daemon->now > daemon->stopped_at + stop_seconds;
}

static void run_timers(struct daemon *daemon)
{
    uint64_t watchdog_us = 0;
    if (daemon->now >= daemon->next_watchdog) {
        bool watched = sd_watchdog_enabled(0, &watchdog_us) > 0;
        daemon->next_watchdog = watched ? daemon->now + (double)watchdog_us * 1e-6 / 4 : INFINITY;
        if (watched)
            sd_notify(0, "WATCHDOG=1");
    }
    if (daemon->stopping)
        return;
    if (daemon->now >= daemon->next_retry) {
        daemon->next_retry = daemon->now + daemon->config.retry_seconds;
        queue_retry(daemon);
        malloc_trim(0); /* or each thread's heap stays at its peak for good */
    }
    if (daemon->gpu_count && daemon->now >= daemon->next_roster_save) {
        daemon->next_roster_save = daemon->now + roster_interval;
        roster_save(daemon);
    }
}

static void on_gpus_found(struct daemon *daemon)
{
    crash_watch();
    if (!daemon->one_off)
        primenet_start(daemon);
    if (!daemon->one_off && !daemon->until_done && !daemon->queue.waiting_count &&
        !*daemon->config.user)
        log_notice("the queue is empty. Give it work with `owlctl add EXPONENT`, or join GIMPS by "
                   "setting `user` in owld.conf");
}

static void update(struct daemon *daemon)
{
    /* A long gap means that the whole process was suspended, which is no fault of a GPU. */
    double real = clock_seconds();
    daemon->now += fmin(real - daemon->ticked_at, 2 * TICK_MS * 1e-3);
    daemon->ticked_at = real;

    struct error err;
    int found = daemon->stopping ? 0 : roster_update(daemon, &err);
    if (found < 0)
        fail(daemon, &err);
    else if (found)
        on_gpus_found(daemon);

    for (size_t i = 0; i < daemon->gpu_count; i++)
        gpu_update(daemon, &daemon->gpus[i]);
    run_timers(daemon);
    disk_update(daemon);
    queue_fill_outbox(daemon);
    bool preparing = daemon->one_off && daemon->one_off->update(daemon);
    if (!preparing)
        scheduler_dispatch(daemon);
    requests_update(daemon);
    bool hook_runs = hooks_update(daemon);
    stop_if_done(daemon, preparing);
    if (daemon->stopping && wind_down(daemon, hook_runs))
        uv_stop(&daemon->loop);
}

static void on_wake(uv_async_t *wake)
{
    update(wake->loop->data);
    primenet_wake(wake->loop->data);
}

static void on_tick(uv_timer_t *timer)
{
    update(timer->loop->data);
}

static void on_signal(uv_signal_t *handle, int number)
{
    struct daemon *daemon = handle->loop->data;
    if (number == SIGHUP && !daemon->one_off) {
        config_reload(daemon, NULL);
    } else if (!daemon->stopping) {
        log_notice("%s: saving all work, and stopping", strsignal(number));
        daemon_stop(daemon);
    } else if (number == SIGINT && daemon->now > daemon->stopped_at + 1) {
        log_warning("interrupted again: leaving at once; the last checkpoints stand");
        daemon->exit_status = EXIT_FAILED;
        uv_stop(&daemon->loop);
    }
}

static int override(char *field, size_t size, const char *name, const char *value,
                    struct error *err)
{
    if (value && (!*value || strlen(value) >= size))
        return error_set(err, ERROR_INPUT, "--%s takes 1 to %zu bytes", name, size - 1);
    if (value)
        strncpy(field, value, size);
    return 0;
}

int daemon_read_config(const struct daemon_options *options, struct config *config,
                       struct error *err)
{
    if (config_load(config, options->config, err) < 0 ||
        override(config->state_dir, sizeof config->state_dir, "state-dir", options->state_dir,
                 err) < 0 ||
        override(config->socket, sizeof config->socket, "socket", options->socket, err) < 0)
        return -1;
    return override(config->devices, sizeof config->devices, "device", options->devices, err);
}

static void catch_signals(struct daemon *daemon)
{
    static const int numbers[] = {SIGTERM, SIGINT, SIGHUP};
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        struct sigaction inherited;
        sigaction(numbers[i], NULL, &inherited);
        if (daemon->one_off && numbers[i] == SIGHUP && inherited.sa_handler == SIG_IGN)
            continue; /* under nohup */
        uv_signal_init(&daemon->loop, &daemon->signals[i]);
        uv_signal_start(&daemon->signals[i], on_signal, numbers[i]);
    }
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    crash_watch();
}

int daemon_open(struct daemon *daemon, struct error *err)
{
    int code = uv_loop_init(&daemon->loop);
    if (code < 0 || (code = uv_async_init(&daemon->loop, &daemon->wake, on_wake)) < 0)
        return error_sys(err, -code, "start the event loop");
    daemon->loop.data = daemon;
    daemon->started_at = clock_seconds();
    gethostname(daemon->host, sizeof daemon->host - 1);
    log_set_level(daemon->config.log_level);
    catch_signals(daemon);

    if (!(daemon->state = state_open(daemon->config.state_dir, err)))
        return -1;
    daemon->notices = state_load_notices(daemon->state);
    if (!daemon->one_off && requests_listen(daemon, err) < 0)
        return -1;
    return queue_load(daemon, err);
}

/* Whether a thread may still be inside the driver or waiting for the disk. */
static bool has_stuck_threads(const struct daemon *daemon)
{
    bool stuck = daemon->discovery || daemon->offloaded || daemon->hooks.task;
    for (size_t i = 0; i < daemon->gpu_count; i++)
        stuck |= daemon->gpus[i].worker || daemon->gpus[i].stuck_count;
    return stuck;
}

void daemon_run(struct daemon *daemon)
{
    roster_discover(daemon);
    daemon->ticked_at = clock_seconds();
    update(daemon);
    if (!daemon->stopping)
        sd_notify(0, "READY=1");
    uv_timer_init(&daemon->loop, &daemon->timer);
    uv_timer_start(&daemon->timer, on_tick, TICK_MS, TICK_MS);
    uv_run(&daemon->loop, UV_RUN_DEFAULT);

    log_set_footer("");
    if (!LIST_EMPTY(&daemon->queue.failures)) {
        log_error("some jobs could not be saved: %s\n  They go on from what the disk has.",
                  daemon->queue.failure.text);
        daemon->exit_status = EXIT_FAILED;
    }
    requests_close(daemon);
    if (!has_stuck_threads(daemon))
        exit(daemon->exit_status);
    /* The libraries' own clean-up would wait for those threads. */
    fflush(NULL);
    _exit(daemon->exit_status);
}
