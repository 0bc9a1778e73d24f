/* load.h: reading jobs from the state directory: the queue at start-up, and the outbox as it is
 * needed. */
#pragma once

#include "daemon/jobs/queue.h"

/* At start-up, when it may block. A job that cannot be read is left alone, with a notice. */
int queue_load(struct queue *queue, struct error *err);

/* Tells the operator of a job that cannot be read. */
void queue_pass_over(struct queue *queue, uint64_t id, const struct error *err);

/* Brings more of the outbox into memory, if there is room. */
void queue_fill_outbox(struct queue *queue);
