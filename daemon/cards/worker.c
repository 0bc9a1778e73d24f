#include "daemon/cards/worker.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/memory.h"
#include "daemon/jobs/crash.h"
#include "gpu/device/launcher.h"

/* Jobs that finish on the CPU still hold memory, so only a few may overlap the next. */
enum { ACTIVE_MAX = 3, PROBE_BYTES = 1 << 20 };

static const double cpu_poll_seconds = 0.002;

TAILQ_HEAD(turn_list, turn);

struct worker {
    struct worker_setup setup;
    pthread_t thread;
    int dead_end; /* a descriptor that is no folder */

    /* The lock guards these and each turn's view, flags and folder. No call that may block is
     * made under it. */
    pthread_mutex_t lock;
    pthread_cond_t news;
    struct turn_list inbox, outbox;
    struct worker_view view;
    struct turn *in_call;
    bool stop;

    /* The thread's own. */
    struct device *device;
    struct turn *active[ACTIVE_MAX]; /* oldest first */
    size_t active_count;
};

/* Marks the start of a call that may block, and returns whether the loop wants the turn back. */
static bool begin_call(struct worker *worker, struct turn *turn)
{
    crash_set_folder(turn ? turn->setup.dir : -1);
    pthread_mutex_lock(&worker->lock);
    worker->view.steps++;
    worker->view.has_work = worker->active_count > 0;
    worker->in_call = turn;
    bool wanted_back = worker->stop || (turn && (turn->recalled || turn->cancelled));
    pthread_mutex_unlock(&worker->lock);
    return wanted_back;
}

static void set_failed(struct worker *worker, const struct error *err)
{
    pthread_mutex_lock(&worker->lock);
    if (!worker->view.failed)
        worker->view.err = *err;
    worker->stop = worker->view.failed = true;
    pthread_mutex_unlock(&worker->lock);
}

static void publish(struct worker *worker, struct turn *turn, enum work_state state)
{
    bool on_cpu = state == WORK_WAITING;
    struct turn_view view = {.begun = true, .on_cpu = on_cpu, .is_done = state == WORK_DONE};
    if (turn->first_step_ended)
        view.seconds_working = clock_seconds() - turn->first_step_ended;
    work_progress(turn->work, &view.progress);
    view.findings.count = work_findings(turn->work, view.findings.each);
    pthread_mutex_lock(&worker->lock);
    bool frees_device = on_cpu && !turn->view.on_cpu;
    bool has_found = view.findings.count > turn->view.findings.count;
    view.first_errors = *turn->view.progress.stage ? turn->view.first_errors : view.progress.errors;
    turn->view = view;
    pthread_mutex_unlock(&worker->lock);
    if (frees_device || has_found)
        loop_changed(worker->setup.loop);
}

static void hand_back(struct worker *worker, struct turn *turn, enum turn_outcome outcome)
{
    if (outcome == TURN_FAILED && turn->err.kind == ERROR_DEVICE)
        set_failed(worker, &turn->err);
    work_close(turn->work);
    crash_set_folder(-1);

    size_t kept = 0;
    for (size_t i = 0; i < worker->active_count; i++)
        if (worker->active[i] != turn)
            worker->active[kept++] = worker->active[i];
    worker->active_count = kept;

    pthread_mutex_lock(&worker->lock);
    int dir = turn->setup.dir;
    turn->setup.dir = -1;
    turn->outcome = outcome;
    turn->seconds = clock_seconds() - turn->seconds;
    worker->in_call = NULL;
    TAILQ_INSERT_TAIL(&worker->outbox, turn, link);
    pthread_mutex_unlock(&worker->lock);
    loop_changed(worker->setup.loop);
    if (dir >= 0)
        close(dir);
}

static void log_beginning(const struct workline *line, const struct work_progress *progress)
{
    struct text how = {"started"};
    if (progress->fraction >= 0.0005)
        how = text_printf("resumed at %.1f%%", 100 * progress->fraction);
    log_info("%s: %s%s%s", workline_describe(line).chars, how.chars, *progress->detail ? ", " : "",
             progress->detail);
}

static void begin(struct worker *worker, struct turn *turn)
{
    turn->seconds = clock_seconds();
    turn->setup.device = worker->device;
    turn->setup.shelf = worker->setup.state->shelf;
    int dir = state_open_running(worker->setup.state, turn->job_id, &turn->err);
    pthread_mutex_lock(&worker->lock);
    turn->setup.dir = dir;
    struct work_setup setup = turn->setup;
    pthread_mutex_unlock(&worker->lock);

    if (begin_call(worker, turn)) {
        hand_back(worker, turn, TURN_RETURNED);
        return;
    }
    if (dir >= 0)
        turn->work = work_open(&setup, &turn->err);
    if (!turn->work) {
        hand_back(worker, turn, TURN_FAILED);
        return;
    }
    worker->active[worker->active_count++] = turn;
    publish(worker, turn, WORK_RUNNING);
    turn->first_fraction = turn->view.progress.fraction;
    log_beginning(&setup.line, &turn->view.progress);
}

static void suspend(struct worker *worker, struct turn *turn)
{
    pthread_mutex_lock(&worker->lock);
    bool worth_saving = !turn->cancelled && !worker->view.failed;
    pthread_mutex_unlock(&worker->lock);
    bool has_failed = worth_saving && work_checkpoint(turn->work, &turn->err) < 0;
    publish(worker, turn, WORK_RUNNING);
    if (has_failed) {
        hand_back(worker, turn, TURN_FAILED);
        return;
    }
    if (worth_saving)
        log_info("%s: saved at %.1f%%", workline_describe(&turn->setup.line).chars,
                 100 * turn->view.progress.fraction);
    hand_back(worker, turn, TURN_RETURNED);
}

/* Gives one step to the oldest job that needs the device, and to each that does not. Returns
 * whether any of them needs it still. */
static bool advance_all(struct worker *worker)
{
    struct turn *turns[ACTIVE_MAX];
    size_t count = worker->active_count;
    memcpy(turns, worker->active, sizeof turns);
    bool device_taken = false;
    for (size_t i = 0; i < count; i++) {
        struct turn *turn = turns[i];
        if (begin_call(worker, turn)) {
            suspend(worker, turn);
        } else if (turn->view.on_cpu || !device_taken) {
            enum work_state state = work_advance(turn->work, &turn->err);
            if (!turn->first_step_ended)
                turn->first_step_ended = clock_seconds();
            publish(worker, turn, state);
            device_taken |= state == WORK_RUNNING;
            if (state == WORK_DONE || state == WORK_FAILED)
                hand_back(worker, turn, state == WORK_DONE ? TURN_DONE : TURN_FAILED);
        }
    }
    return device_taken;
}

/* Takes up the next turn, if there is room. With no job at all it waits for one, and returns NULL
 * only to stop. */
static struct turn *take(struct worker *worker)
{
    pthread_mutex_lock(&worker->lock);
    worker->in_call = NULL;
    worker->view.idle = true;
    while (!worker->stop && !worker->active_count && TAILQ_EMPTY(&worker->inbox))
        pthread_cond_wait(&worker->news, &worker->lock);
    worker->view.idle = false;
    struct turn *turn = NULL;
    if (!worker->stop && worker->active_count < ACTIVE_MAX)
        turn = TAILQ_FIRST(&worker->inbox);
    if (turn) {
        TAILQ_REMOVE(&worker->inbox, turn, link);
        turn->taken = turn->view.begun = true;
    }
    pthread_mutex_unlock(&worker->lock);
    return turn;
}

static void work(struct worker *worker)
{
    for (;;) {
        if (advance_all(worker))
            continue;
        struct turn *turn = take(worker);
        if (turn)
            begin(worker, turn);
        else if (worker->active_count)
            clock_sleep(cpu_poll_seconds);
        else
            return;
    }
}

static int open_device(struct worker *worker, struct error *err)
{
    struct worker_setup *setup = &worker->setup;
    if (setup->after_failure && devices_find_again(&setup->device, err) < 0)
        return -1;
    worker->device = device_open(&setup->device.info, setup->cache_dir, err);
    if (!worker->device)
        return -1;
    if (!setup->after_failure)
        return 0;
    worker->device->has_failed = true;
    struct launcher *launcher = worker->device->opencl;
    struct buffer *probe = launcher->allocate(launcher, PROBE_BYTES, NULL, err);
    if (!probe)
        return -1;
    launcher->release(launcher, probe);
    return 0;
}

static void set_phase(struct worker *worker, enum worker_phase phase)
{
    pthread_mutex_lock(&worker->lock);
    worker->view.phase = phase;
    worker->view.steps++;
    loop_changed(worker->setup.loop);
    pthread_mutex_unlock(&worker->lock);
}

static void *worker_main(void *data)
{
    struct worker *worker = data;
    struct error err;
    const struct text name = text_printf("gpu %u", worker->setup.device.number);
    log_set_thread_name("%s", name.chars);
    pthread_setname_np(pthread_self(), name.chars);
    if (open_device(worker, &err) == 0) {
        set_phase(worker, WORKER_WORKING);
        work(worker);
    } else {
        set_failed(worker, &err);
    }
    begin_call(worker, NULL);
    device_close(worker->device);
    set_phase(worker, WORKER_ENDED);
    return NULL;
}

struct worker *worker_start(const struct worker_setup *setup, struct error *err)
{
    struct worker *worker = memory_new(1, sizeof *worker);
    worker->setup = *setup;
    pthread_mutex_init(&worker->lock, NULL);
    pthread_cond_init(&worker->news, NULL);
    TAILQ_INIT(&worker->inbox);
    TAILQ_INIT(&worker->outbox);
    worker->dead_end = open("/dev/null", O_RDONLY | O_CLOEXEC);
    int code = errno;
    if (worker->dead_end >= 0)
        code = pthread_create(&worker->thread, NULL, worker_main, worker);
    if (code == 0) {
        pthread_detach(worker->thread);
        return worker;
    }
    error_sys(err, code, "start a thread");
    worker_free(worker);
    return NULL;
}

void worker_give(struct worker *worker, struct turn *turn)
{
    turn->setup.dir = -1;
    pthread_mutex_lock(&worker->lock);
    TAILQ_INSERT_TAIL(&worker->inbox, turn, link);
    pthread_cond_signal(&worker->news);
    pthread_mutex_unlock(&worker->lock);
}

bool worker_withdraw(struct worker *worker, struct turn *turn)
{
    pthread_mutex_lock(&worker->lock);
    bool untouched = !turn->taken;
    if (untouched) {
        TAILQ_REMOVE(&worker->inbox, turn, link);
        free(turn);
    }
    pthread_mutex_unlock(&worker->lock);
    return untouched;
}

void worker_recall(struct worker *worker, struct turn *turn)
{
    pthread_mutex_lock(&worker->lock);
    turn->recalled = true;
    pthread_mutex_unlock(&worker->lock);
}

void worker_cancel(struct worker *worker, struct turn *turn)
{
    pthread_mutex_lock(&worker->lock);
    turn->cancelled = true;
    if (turn->setup.dir >= 0)
        dup3(worker->dead_end, turn->setup.dir, O_CLOEXEC);
    pthread_mutex_unlock(&worker->lock);
}

void worker_stop(struct worker *worker)
{
    pthread_mutex_lock(&worker->lock);
    worker->stop = true;
    pthread_cond_signal(&worker->news);
    pthread_mutex_unlock(&worker->lock);
}

struct turn *worker_collect(struct worker *worker)
{
    pthread_mutex_lock(&worker->lock);
    struct turn *turn = TAILQ_FIRST(&worker->outbox);
    if (turn)
        TAILQ_REMOVE(&worker->outbox, turn, link);
    pthread_mutex_unlock(&worker->lock);
    return turn;
}

void worker_look(struct worker *worker, struct worker_view *view)
{
    pthread_mutex_lock(&worker->lock);
    *view = worker->view;
    view->in_call = worker->in_call ? worker->in_call->job : NULL;
    pthread_mutex_unlock(&worker->lock);
}

void worker_look_at(struct worker *worker, const struct turn *turn, struct turn_view *view)
{
    pthread_mutex_lock(&worker->lock);
    *view = turn->view;
    pthread_mutex_unlock(&worker->lock);
}

void worker_free(struct worker *worker)
{
    TAILQ_CONCAT(&worker->outbox, &worker->inbox, link);
    for (struct turn *turn; (turn = worker_collect(worker));)
        free(turn);
    close(worker->dead_end);
    pthread_cond_destroy(&worker->news);
    pthread_mutex_destroy(&worker->lock);
    free(worker);
}
