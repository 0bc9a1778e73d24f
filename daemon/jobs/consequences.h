/* consequences.h: what one job's findings mean for the queue. For the loop thread. */
#pragma once

#include "daemon/jobs/queue.h"

/* For queue.on_news. A factor ends the number's other jobs that it makes pointless, and becomes
 * known to those of ECM that go on. A final finding of a job that goes on, as a fruitless P-1
 * before a test, is sent ahead. */
void consequences_draw(struct queue *queue, struct job *job, const json_t *lines);

/* Ends the job if this result of `finder` makes it pointless. */
void consequences_end(struct queue *queue, struct job *job, const struct job *finder,
                      const json_t *result);

/* Whether a factor that `finder` may yet find would end `job`, which then had better wait. */
bool consequences_may_end(const struct config *config, const struct job *finder,
                          const struct job *job);
