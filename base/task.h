/* task.h: slow CPU or disk work on a thread of its own, so that a GPU never waits for it. */
#pragma once

#include <stdbool.h>

struct task;

/* Starts run(data). The task owns `data` until it is joined. */
struct task *task_start(void (*run)(void *data), void *data);

bool task_is_done(const struct task *task);

/* Waits for the task, frees it and returns its data. */
void *task_join(struct task *task);

/* Returns at once, for work that cannot be interrupted, such as a GCD. The task goes on to its end
 * and then calls discard(data), so it must use nothing that the caller frees. */
void task_abandon(struct task *task, void (*discard)(void *data));
