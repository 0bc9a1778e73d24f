/* closing.h: keeping to a budget. What would not end in time goes back at once, and when the budget
 * is spent the node leaves and stops. For the loop thread. */
#pragma once

#include "daemon/schedule/scheduler.h"

void closing_update(struct scheduler *scheduler);
