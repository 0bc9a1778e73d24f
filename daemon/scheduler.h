/* scheduler.h: which job runs where, and when each will end. For the loop thread. */
#pragma once

#include "daemon/daemon.h"

/* Sets seconds_to_finish in each waiting job, and gives the seconds of work before each GPU.
 * It takes time in proportion to the queue. */
void scheduler_forecast(struct daemon *daemon, double busy_seconds[DEVICES_MAX]);

/* How long the whole line would take on the GPU, from the speeds measured there. */
double scheduler_estimate(const struct gpu *gpu, const struct workline *line);

/* The disk space that one GPU's proof residues may take, in bytes. */
uint64_t scheduler_proof_space(const struct daemon *daemon);
