#include "tests/support/farm.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/log.h"
#include "daemon/jobs/consequences.h"
#include "daemon/jobs/load.h"

struct farm farm;

void __wrap_worker_give(struct worker *worker, struct turn *turn)
{
}

bool __wrap_worker_withdraw(struct worker *worker, struct turn *turn)
{
    if (turn->job->begun)
        return false;
    free(turn);
    return true;
}

void __wrap_worker_recall(struct worker *worker, struct turn *turn)
{
    turn->recalled = true;
}

int __real_state_apply(const struct state *state, struct job_change *change, struct error *err);

int __wrap_state_apply(const struct state *state, struct job_change *change, struct error *err)
{
    if (farm.disk_refuses)
        return error_sys(err, ENOSPC, "write");
    return __real_state_apply(state, change, err);
}

void farm_stop_job(struct job *job)
{
    if (!job->runner)
        return;
    free(job->turn);
    cards_release(&farm.cards, job);
}

static void stop_job(void *data, struct job *job)
{
    farm_stop_job(job);
}

static bool is_settled(const struct source *source)
{
    return true;
}

void farm_wait_for_disk(void)
{
    while (farm.loop.offloaded)
        uv_run(&farm.loop.uv, UV_RUN_ONCE);
}

void farm_let_pass(double seconds)
{
    farm.loop.passed_at += seconds;
}

static void open_queue(struct state *state)
{
    struct error err;
    farm.queue = (struct queue){&farm.loop, &farm.config, state, &farm.events, stop_job};
    queue_init(&farm.queue);
    farm.queue.on_news = consequences_draw;
    assert_ok(queue_load(&farm.queue, &err) == 0, &err);
    queue_fill_outbox(&farm.queue);
    farm_wait_for_disk();
}

static void forget_all(struct job_list *jobs)
{
    while (!TAILQ_EMPTY(jobs))
        queue_forget(&farm.queue, TAILQ_FIRST(jobs));
}

static void close_queue(void)
{
    farm_wait_for_disk();
    forget_all(&farm.queue.waiting);
    forget_all(&farm.queue.outbox);
    free(farm.queue.backlog.ids);
}

void farm_restart(void)
{
    close_queue();
    open_queue(farm.queue.state);
}

int farm_set_up(void **unused)
{
    struct error err;
    const char *path = NULL;
    close(test_directory(&path));
    memset(&farm, 0, sizeof farm);
    log_set_level(LOG_CRIT);
    assert_ok(config_parse(&farm.config, "test", "disk_keep_free = 0", &err) == 0, &err);
    assert_ok(loop_open(&farm.loop, &err) == 0, &err);
    struct state *state = state_open(path, &err);
    assert_ok(state, &err);
    notices_open(&farm.notices, &farm.loop, state->notices);
    farm.hooks = (struct hooks){&farm.loop, &farm.config, "test"};
    farm.events = (struct events){&farm.notices, &farm.hooks, state->path};
    open_queue(state);

    farm.disk = (struct disk){&farm.loop, &farm.config, &farm.queue, &farm.events};
    farm.disk.free = 1000 * GIB;
    farm.disk.measured = true;
    farm.cards = (struct cards){&farm.loop, &farm.config, &farm.queue, &farm.disk, &farm.events};
    farm.cards.count = 2;
    for (unsigned i = 0; i < farm.cards.count; i++)
        farm.cards.gpus[i] = (struct gpu){{.number = i}, .state = GPU_READY};
    cards_configure(&farm.cards);
    farm.source.is_settled = is_settled;
    farm.scheduler = (struct scheduler){&farm.cards, &farm.source};
    return 0;
}

int farm_tear_down(void **unused)
{
    close_queue();
    struct state *state = farm.queue.state;
    json_decref(farm.notices.shown);
    state_close(state);
    uv_close((uv_handle_t *)&farm.loop.wake, NULL);
    uv_close((uv_handle_t *)&farm.loop.timer, NULL);
    uv_run(&farm.loop.uv, UV_RUN_DEFAULT);
    return uv_loop_close(&farm.loop.uv);
}

struct workline farm_line(const char *text)
{
    struct workline line;
    struct error err;
    assert_ok(workline_parse(text, &line, &err) == 1, &err);
    return line;
}

struct job *farm_add(const char *text)
{
    const struct workline line = farm_line(text);
    struct job *job = job_new(&line);
    queue_add(&farm.queue, &job, 1, NULL, NULL);
    farm_wait_for_disk();
    return job;
}

/* Once to choose the jobs, and again to hand them over when their folders have moved. */
void farm_dispatch(void)
{
    scheduler_dispatch(&farm.scheduler);
    farm_wait_for_disk();
    scheduler_dispatch(&farm.scheduler);
    farm_wait_for_disk();
    for (struct gpu *gpu = farm.cards.gpus; gpu < farm.cards.gpus + farm.cards.count; gpu++)
        if (gpu->job_count)
            gpu->jobs[0]->begun = true;
}

int farm_gpu_of(const struct job *job)
{
    return job->runner ? (int)job->runner->device.number : -1;
}

void farm_use_one_gpu(void)
{
    farm.cards.count = 1;
    cards_configure(&farm.cards);
}
