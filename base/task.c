#include "base/task.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "base/memory.h"

enum task_state { RUNNING, DONE, ABANDONED };

struct task {
    void (*run)(void *);
    void (*discard)(void *);
    void *data;
    pthread_t thread;
    bool has_thread;
    _Atomic enum task_state state;
};

static void discard_task(struct task *task)
{
    task->discard(task->data);
    free(task);
}

static void *task_main(void *argument)
{
    struct task *task = argument;
    task->run(task->data);
    if (atomic_exchange(&task->state, DONE) == ABANDONED)
        discard_task(task);
    return NULL;
}

struct task *task_start(void (*run)(void *data), void *data)
{
    struct task *task = memory_new(1, sizeof *task);
    task->run = run;
    task->data = data;
    task->has_thread = pthread_create(&task->thread, NULL, task_main, task) == 0;
    if (!task->has_thread) {
        run(data);
        task->state = DONE;
    }
    return task;
}

bool task_is_done(const struct task *task)
{
    return task->state == DONE;
}

void *task_join(struct task *task)
{
    void *data = task->data;
    if (task->has_thread)
        pthread_join(task->thread, NULL);
    free(task);
    return data;
}

void task_abandon(struct task *task, void (*discard)(void *data))
{
    task->discard = discard;
    if (task->has_thread)
        pthread_detach(task->thread);
    if (atomic_exchange(&task->state, ABANDONED) == DONE)
        discard_task(task);
}
