/* upgrade.h: taking over from version 0.1.0, in which a factor ended no other job. */
#pragma once

#include "daemon/jobs/queue.h"

/* Ends the waiting jobs that were added before a factor of their number was found. It reads every
 * finished job's folder, so it is for the first start: after queue_load, and before any filing. */
int upgrade_end_factored(struct queue *queue, struct error *err);
