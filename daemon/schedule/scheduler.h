/* scheduler.h: which job runs where, and when each will end. For the loop thread. */
#pragma once

#include "daemon/daemon.h"

/* Hands jobs to the GPUs that have room. */
void scheduler_dispatch(struct daemon *daemon);

/* The queue may have something new for a GPU that found nothing in it. */
void scheduler_look_again(struct daemon *daemon);

/* Parts a job from its GPU once its ticket is over. */
void scheduler_release(struct daemon *daemon, struct job *job);

/* The same at any time. Work since its last checkpoint is lost. */
void scheduler_cancel(struct daemon *daemon, struct job *job);

/* Decides when and where a job that failed on the GPU may run again. */
void scheduler_blame(struct daemon *daemon, struct gpu *gpu, struct job *job,
                     const struct error *err);

/* Keeps a job off every GPU, as if it had failed on each. */
void scheduler_park(struct daemon *daemon, struct job *job, const char *reason);

/* Lets every job try every GPU again. */
void scheduler_forgive(struct daemon *daemon);

/* Whether the GPU may run the job, once any delay is over. */
bool scheduler_allows(const struct daemon *daemon, const struct gpu *gpu, const struct job *job);

/* Whether no GPU may. */
bool scheduler_is_parked(const struct daemon *daemon, const struct job *job);

/* Sets seconds_to_finish in each waiting job, and gives the seconds of work before each GPU.
 * It takes time in proportion to the queue. */
void scheduler_forecast(struct daemon *daemon, double busy_seconds[DEVICES_MAX]);

/* How long the whole line would take on the GPU, from the speeds measured there. */
double scheduler_estimate(const struct gpu *gpu, const struct workline *line);

/* How long the rest of the job would. */
double scheduler_seconds_left(const struct gpu *gpu, const struct job *job);

/* The disk space that one GPU's proof residues may take, in bytes. */
uint64_t scheduler_proof_space(const struct daemon *daemon);
