/* forecast.h: when each job will end, if the scheduler goes on as it does now. */
#pragma once

#include "daemon/cards/cards.h"

/* Sets seconds_to_finish in each waiting job, and gives the seconds until each GPU is free.
 * It takes time in proportion to the queue. */
void forecast_queue(struct cards *cards, double busy_seconds[DEVICES_MAX]);
