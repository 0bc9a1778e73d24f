/* sync.h: making the state directory agree with the queue in memory. For the loop thread. */
#pragma once

#include "daemon/jobs/lists.h"

/* Brings the job's folder to job->tray, and saves its fields if sync.changed. A job has one change
 * in flight at a time; later ones wait, and go together. */
void queue_sync(struct queue *queue, struct job *job, completion *done, void *data);

/* Whether the disk has all of the job's changes. */
bool queue_is_durable(const struct job *job);

/* Tries again the changes that the disk refused. */
void queue_retry(struct queue *queue);

/* Takes over the jobs, though not the array, and at once gives an id to each that has none. One
 * with results goes to the outbox, as does one whose tray is TRAY_FINISHED, to be given back.
 * Unlike other changes, they appear only once they are durable, and an error is final: none of them
 * was added. */
void queue_add(struct queue *queue, struct job **jobs, size_t count, completion *done, void *data);

/* From the first call to the second, the job stays in memory and no change reaches its folder. */
void queue_freeze(struct queue *queue, struct job *job);
void queue_thaw(struct queue *queue, struct job *job);
