/* progress.h: how far an ECM job has come, and how long one takes. */
#pragma once

#include "gpu/kind/kind.h"

void ecm_progress(const void *data, struct work_progress *progress);

double ecm_nominal_seconds(const struct workline *line);
