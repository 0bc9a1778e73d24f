#include "daemon/daemon.h"

#include <malloc.h>
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

#include "base/log.h"
#include "base/options.h"
#include "daemon/cards/blame.h"
#include "daemon/cards/gather.h"
#include "daemon/cards/supervise.h"
#include "daemon/jobs/crash.h"
#include "daemon/jobs/load.h"

/* The longest that a stop waits for the GPUs, the disk and the hook together. */
static const double stop_seconds = 60;
static const double roster_interval = 600;
static const rlim_t open_files_wanted = 1 << 15;

static void fail_if_jobs_are_left(struct daemon *daemon)
{
    const struct job *first = TAILQ_FIRST(&daemon->queue.waiting);
    if (!first)
        return;
    log_error("%s cannot be run, and will be tried again at the next start; the first is %s: %s",
              text_count((long long)daemon->queue.waiting_count, "job").chars,
              workline_describe(&first->line).chars, scheduler_why_waiting(&daemon->cards, first));
    daemon->exit_status = EXIT_FAILED;
}

static void stop_if_done(struct daemon *daemon)
{
    const struct scheduler *scheduler = &daemon->scheduler;
    const struct source *source = daemon->source;
    if (scheduler->after_job && !cards_have_jobs(&daemon->cards))
        loop_stop(&daemon->loop);
    if (daemon->loop.stopping || !scheduler->until_done)
        return;
    if (scheduler_is_done(scheduler) && source->is_settled(source)) {
        fail_if_jobs_are_left(daemon);
        loop_stop(&daemon->loop);
    }
}

/* Quits once all is saved, or it is time to leave without it. */
static void wind_down(struct daemon *daemon, bool hook_runs)
{
    struct loop *loop = &daemon->loop;
    if (!daemon->winding_down) {
        daemon->winding_down = true;
        if (!loop->restarting) /* or systemd would see the stop through */
            sd_notify(0, "STOPPING=1");
        daemon->source->stop(daemon->source);
        queue_retry(&daemon->queue);
    }
    bool working = false;
    for (size_t i = 0; i < daemon->cards.count; i++)
        working |= daemon->cards.gpus[i].worker != NULL;
    if (!working)
        roster_save(&daemon->roster);
    if ((!working && !loop->offloaded && !hook_runs) ||
        loop_now(loop) > loop->stopped_at + stop_seconds)
        loop_quit(loop);
}

static void run_timers(struct daemon *daemon)
{
    double now = loop_now(&daemon->loop);
    uint64_t watchdog_us = 0;
    if (now >= daemon->next_watchdog) {
        bool watched = sd_watchdog_enabled(0, &watchdog_us) > 0;
        daemon->next_watchdog = watched ? now + (double)watchdog_us * 1e-6 / 4 : INFINITY;
        if (watched)
            sd_notify(0, "WATCHDOG=1");
    }
    if (daemon->loop.stopping)
        return;
    if (now >= daemon->queue.next_retry)
        queue_retry(&daemon->queue);
    if (now >= daemon->next_trim) {
        daemon->next_trim = now + daemon->config.retry_seconds;
        malloc_trim(0); /* or each thread's heap stays at its peak for good */
    }
    if (daemon->cards.count && now >= daemon->next_roster_save) {
        daemon->next_roster_save = now + roster_interval;
        roster_save(&daemon->roster);
    }
}

static void find_gpus(struct daemon *daemon)
{
    struct error err;
    int found = discovery_update(&daemon->discovery, &err);
    if (found > 0)
        crash_watch();
    if (found < 0) {
        daemon->exit_status = exit_status_for(&err);
        loop_stop(&daemon->loop);
    }
}

static void update(void *data)
{
    struct daemon *daemon = data;
    struct cards *cards = &daemon->cards;
    if (!daemon->loop.stopping)
        find_gpus(daemon);
    sensors_update(&daemon->sensors);
    for (size_t i = 0; i < cards->count; i++)
        gpu_update(cards, &cards->gpus[i]);
    run_timers(daemon);
    disk_update(&daemon->disk);
    queue_fill_outbox(&daemon->queue);
    history_update(&daemon->history);
    if (cards->count && daemon->source->update(daemon->source))
        scheduler_dispatch(&daemon->scheduler);
    bool hook_runs = hooks_update(&daemon->hooks);
    stop_if_done(daemon);
    if (daemon->loop.stopping)
        wind_down(daemon, hook_runs);
}

static void on_signal(uv_signal_t *handle, int number)
{
    struct daemon *daemon = handle->data;
    struct loop *loop = &daemon->loop;
    if (!loop->stopping || loop->restarting) {
        log_notice("%s: saving all work, and stopping", strsignal(number));
        loop_stop(loop);
    } else if (number == SIGINT && loop_now(loop) > loop->stopped_at + 1) {
        log_warning("interrupted again: leaving at once; the last checkpoints stand");
        daemon->exit_status = EXIT_FAILED;
        loop_quit(loop);
    }
}

void daemon_stop_on(struct daemon *daemon, int signal_number)
{
    uv_signal_t *handle = &daemon->signals[daemon->signal_count++];
    uv_signal_init(&daemon->loop.uv, handle);
    handle->data = daemon;
    uv_signal_start(handle, on_signal, signal_number);
}

static void stop_job(void *cards, struct job *job)
{
    gather_and_cancel(cards, job);
}

static void join_modules(struct daemon *daemon)
{
    struct loop *loop = &daemon->loop;
    const struct config *config = &daemon->config;
    struct events *events = &daemon->events;
    struct queue *queue = &daemon->queue;
    struct cards *cards = &daemon->cards;

    notices_open(&daemon->notices, loop, daemon->state->notices);
    daemon->hooks = (struct hooks){loop, config, daemon->host};
    hooks_open(&daemon->hooks, daemon->state->dir, &daemon->notices);
    *events = (struct events){&daemon->notices, &daemon->hooks, daemon->state->path};
    *queue = (struct queue){loop, config, daemon->state, events, stop_job, cards};
    queue_init(queue);
    daemon->disk = (struct disk){loop, config, queue, events};
    *cards = (struct cards){loop, config, queue, &daemon->disk, events};
    daemon->sensors = (struct sensors){cards};
    daemon->roster = (struct roster){cards};
    daemon->discovery = (struct discovery){cards, &daemon->roster, !daemon->options.devices};
    daemon->scheduler = (struct scheduler){cards};
    loop_watch(loop, update, daemon);
}

/* Each of the jobs that share a card keeps a few open. */
static void allow_many_files(void)
{
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = MAX(files.rlim_cur, MIN(files.rlim_max, open_files_wanted));
    setrlimit(RLIMIT_NOFILE, &files);
}

int daemon_open(struct daemon *daemon, struct error *err)
{
    if (loop_open(&daemon->loop, err) < 0)
        return -1;
    daemon->started_at = loop_now(&daemon->loop);
    gethostname(daemon->host, sizeof daemon->host - 1);
    log_set_level(daemon->config.log_level);
    daemon_stop_on(daemon, SIGTERM);
    daemon_stop_on(daemon, SIGINT);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    allow_many_files();
    log_start_writer();
    crash_watch();

    daemon->state = state_open(daemon->config.state_dir, err);
    if (!daemon->state)
        return -1;
    join_modules(daemon);
    blame_company_for_crashes(&daemon->cards);
    return history_open(&daemon->history, &daemon->queue, err);
}

void daemon_run(struct daemon *daemon, struct source *source)
{
    daemon->source = source;
    daemon->scheduler.source = source;
    discovery_start(&daemon->discovery);
    loop_pass(&daemon->loop);
    if (!daemon->loop.stopping)
        sd_notify(0, "READY=1");
    loop_run(&daemon->loop);

    log_set_footer("");
    if (!LIST_EMPTY(&daemon->queue.failures)) {
        log_error("some jobs could not be saved: %s\n  They go on from what the disk has.",
                  daemon->queue.failure.text);
        daemon->exit_status = EXIT_FAILED;
    }
}

/* Whether a thread may still be inside the driver or waiting for the disk. */
static bool has_stuck_threads(const struct daemon *daemon)
{
    bool stuck = daemon->discovery.task || daemon->loop.offloaded || daemon->hooks.task ||
                 daemon->sensors.task;
    for (size_t i = 0; i < daemon->cards.count; i++)
        stuck |= daemon->cards.gpus[i].worker || daemon->cards.gpus[i].stuck_count;
    return stuck;
}

void daemon_exit(const struct daemon *daemon)
{
    if (!has_stuck_threads(daemon))
        exit(daemon->exit_status);
    /* The libraries' own clean-up would wait for those threads. */
    log_flush();
    fflush(stdout);
    _exit(daemon->exit_status);
}
