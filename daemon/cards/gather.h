/* gather.h: taking a worker's findings into the queue, as soon as they are known. */
#pragma once

#include "daemon/cards/cards.h"

/* Stores what the GPU's jobs have found since the last look. That may end other jobs. */
void gather_running(struct cards *cards, struct gpu *gpu);

/* Takes all that a turn which is over has found into its job. Returns whether that changed. */
bool gather_turn(struct cards *cards, struct job *job, const struct turn *turn);

/* Keeps a factor or a verdict that came in a turn's last step, after it had been cancelled. */
void gather_cancelled(struct cards *cards, struct gpu *gpu, const struct turn *turn);

/* Takes a job off its GPU, if any, with what it has found. The caller saves the job. If the step
 * under way may confirm a prime, the job is frozen until that is over, so that no file is lost. */
void gather_and_cancel(struct cards *cards, struct job *job);

/* Thaws the jobs that wait for a step of a worker that will not be heard any more. */
void gather_give_up(struct cards *cards, struct gpu *gpu);
