/* work.h: the table of the kinds of work. */
#pragma once

#include "gpu/kind/kind.h"

/* The kind that runs this line, or NULL with the reason why owld declines it. It does no I/O. */
const struct work_kind *work_kind_for(const struct workline *line, struct error *err);
