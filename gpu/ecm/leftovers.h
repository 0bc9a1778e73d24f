/* leftovers.h: curves in mid stage 1 for which a crop had no room, as when it has moved to a
 * smaller card. They keep their points on the host, and become the next crops. */
#pragma once

#include "gpu/ecm/stage1.h"

struct leftovers {
    struct ecm_points *at;
    size_t count;
};

/* The points become theirs. */
void leftovers_add(struct leftovers *leftovers, struct ecm_points points);

/* Cuts the crop down to its first `kept` curves. The others are forgotten if they have no points
 * yet. */
void leftovers_cut(struct leftovers *leftovers, struct ecm_points *crop, size_t kept);

/* Fills a crop that is empty. Returns false if there are none. */
bool leftovers_take(struct leftovers *leftovers, struct ecm_points *crop);

/* The sum of the bounds that all their curves have reached. */
double leftovers_reached(const struct leftovers *leftovers);

void leftovers_clear(struct leftovers *leftovers);
