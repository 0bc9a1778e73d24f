/* queue_sync.h: what the queue's two halves share. queue.c keeps the lists in memory, and
 * queue_sync.c makes the disk agree with them. */
#pragma once

#include "daemon/daemon.h"

/* Brings the job's folder to job->place, and saves its fields if sync.changed. A job has one change
 * in flight at a time; later ones wait, and go together. */
void queue_sync(struct daemon *daemon, struct job *job, queue_done *done, void *data);

/* Puts the job in the list that suits its place. */
void queue_link(struct daemon *daemon, struct job *job);
void queue_unlink(struct daemon *daemon, struct job *job);

/* Leaves a job of the outbox on the disk until there is room for it in memory, and frees it. */
void queue_shelve(struct daemon *daemon, struct job *job);

/* Counts the jobs that have this line and are waiting or being added. */
void queue_count_line(struct daemon *daemon, const struct workline *line, int change);
