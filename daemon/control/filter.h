/* filter.h: the keys with which a request narrows down the finished jobs. */
#pragma once

#include "daemon/control/request.h"
#include "daemon/history/query.h"

#define FILTER_KEYS " job "

/* Returns false, having answered, if one is wrong. The query points into the request. */
bool filter_read(struct request *request, struct query *query);
