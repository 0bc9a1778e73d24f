/* queue.h: the daemon's jobs, and their way through the state directory. For the loop thread.
 *
 * A change takes effect in memory at once, and reaches the disk from the thread pool. Its `done`,
 * which may be NULL, is called later from the loop: with NULL once the change is durable, or with
 * the first error, after which the queue keeps trying by itself. A job may be freed whenever the
 * loop turns, so keep its id and not its address. */
#pragma once

#include "daemon/jobs/covered.h"
#include "daemon/jobs/results.h"
#include "daemon/jobs/sync.h"

void queue_save(struct queue *queue, struct job *job, completion *done, void *data);

/* As to set its assignment id. It saves the job. */
void queue_set_line(struct queue *queue, struct job *job, const struct workline *line,
                    completion *done, void *data);

/* The job has new findings: see job_take_finding. */
void queue_save_findings(struct queue *queue, struct job *job);

/* Its work is done, and its findings become its results. */
void queue_finish(struct queue *queue, struct job *job);

/* The same for a job that was ended while frozen, and has found something after all. */
void queue_finish_late(struct queue *queue, struct job *job);

/* These three end a job that has no results, and stop it if it runs. None loses a finding: a job
 * that has any finishes with those as its results, and the last may close its assignment.
 * Otherwise the first deletes the job with all its files, the second deletes its work and leaves it
 * in the outbox to be given back, and the third does whichever suits the job. */
void queue_drop(struct queue *queue, struct job *job, completion *done, void *data);
void queue_give_back(struct queue *queue, struct job *job, completion *done, void *data);
void queue_abandon(struct queue *queue, struct job *job, completion *done, void *data);

/* Keeps a waiting job from running, for this reason, until the operator allows it. A NULL reason
 * lets it go. */
void queue_hold(struct queue *queue, struct job *job, const char *reason, completion *done,
                void *data);

/* Takes a job out of the outbox for good; its result lines stay. With a NULL `refusal` the server
 * has all it needs, and the proof is deleted unless the number is prime or has_proof is still set.
 * Otherwise every file is kept, status shows the reason, and the hook runs. */
void queue_retire(struct queue *queue, struct job *job, const char *refusal, completion *done,
                  void *data);

/* How many jobs in the outbox a server waits for, or is to hear of now that there is a user. */
size_t queue_count_unsent(const struct queue *queue);

/* The path of a file in the job's folder, for the thread pool. A held job and one in the outbox
 * stay where they are until the caller moves them. The caller frees it. */
char *queue_path(const struct queue *queue, const struct job *job, const char *file);

/* Takes an offline job out of the outbox unsent. */
void queue_withhold(struct queue *queue, struct job *job);

/* Moves the job to TRAY_RUNNING, or with its results to TRAY_FINISHED. */
void queue_move(struct queue *queue, struct job *job, enum tray tray);
