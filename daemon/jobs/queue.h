/* queue.h: the daemon's jobs, and their way through the state directory. For the loop thread.
 *
 * A change takes effect in memory at once, and reaches the disk from the thread pool. Its `done`,
 * which may be NULL, is called later from the loop: with NULL once the change is durable, or with
 * the first error, after which the queue keeps trying by itself. A job may be freed whenever the
 * loop turns, so keep its id and not its address. */
#pragma once

#include "daemon/jobs/sync.h"

void queue_save(struct queue *queue, struct job *job, completion *done, void *data);

/* As to set its assignment id. It saves the job. */
void queue_set_line(struct queue *queue, struct job *job, const struct workline *line,
                    completion *done, void *data);

/* Stops a job that has no results if it runs, and deletes it with all its files. */
void queue_drop(struct queue *queue, struct job *job, completion *done, void *data);

/* Stops a waiting job if it runs, deletes its work, and leaves it in the outbox to be given back.
 */
void queue_give_back(struct queue *queue, struct job *job, completion *done, void *data);

/* Takes a job out of the outbox for good; its result lines stay. With a NULL `refusal` the server
 * has all it needs, and the proof is deleted unless the number is prime or has_proof is still set.
 * Otherwise every file is kept, status shows the reason, and the hook runs. */
void queue_retire(struct queue *queue, struct job *job, const char *refusal, completion *done,
                  void *data);

/* The path of a file in the job's folder, for the thread pool. A held job and one in the outbox
 * stay where they are until the caller moves them. The caller frees it. */
char *queue_path(const struct queue *queue, const struct job *job, const char *file);

/* Moves the job to TRAY_RUNNING, or with its results to TRAY_FINISHED. */
void queue_move(struct queue *queue, struct job *job, enum tray tray);
