/* supervise.h: the life of a GPU's worker: starting, pausing, failing and hanging. */
#pragma once

#include "daemon/cards/cards.h"

/* Collects from the worker, watches it for a hang, and starts or ends it as the state requires. */
void gpu_update(struct cards *cards, struct gpu *gpu);

void gpu_pause(struct cards *cards, struct gpu *gpu);

/* Retakes a paused card, or tries a failed one now. */
void gpu_resume(struct cards *cards, struct gpu *gpu);
