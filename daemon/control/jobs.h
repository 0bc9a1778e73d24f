/* jobs.h: the request that lists the waiting jobs. */
#pragma once

#include "daemon/cards/cards.h"
#include "daemon/control/server.h"

void jobs_serve(struct server *server, struct cards *cards);

/* A job's entry in that list and in status, once forecast_queue has run. */
json_t *jobs_describe(const struct cards *cards, const struct job *job);
