/* progress.h: how far an ECM job has come, and how long one takes. */
#pragma once

#include "gpu/kind/kind.h"

void ecm_progress(const void *data, struct work_progress *progress);

/* A few curves take a card as long as many, and a CPU does not. */
double ecm_nominal_seconds(const struct workline *line);
double ecm_nominal_seconds_on_cpu(const struct workline *line);
