/* bounds.h: the B2 of an ECM job. */
#pragma once

#include "gpu/ecm/stage2.h"

/* Whether the line leaves B2 to be chosen: by giving none, or 100 B1 as PrimeNet does. */
bool ecm_b2_is_open(const struct workline *line);

bool ecm_has_stage2(const struct workline *line);

/* The line's own B2, or else the one that finds the most factors a second. That is never below the
 * line's. The seconds are the card's for stage 1 on one of `count` curves. */
uint64_t ecm_choose_b2(const struct workline *line, const struct ecm_costs *costs, size_t count,
                       double stage1_seconds);
