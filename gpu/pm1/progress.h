/* progress.h: how far a P-1 job has come, and how long it has to go. */
#pragma once

#include "gpu/kind/kind.h"

/* The row's `progress`. */
void pm1_progress(const void *data, struct work_progress *progress);
