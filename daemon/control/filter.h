/* filter.h: the keys with which a request narrows down the finished jobs. */
#pragma once

#include "daemon/cards/cards.h"
#include "daemon/control/request.h"
#include "daemon/history/history.h"
#include "daemon/history/query.h"

#define FILTER_KEYS " job gpu kind since until unsent "

/* What the requests that look back are handed. */
struct lookback {
    struct history *history;
    struct cards *cards;
};

/* Returns false, having answered, if a key is wrong. */
bool filter_read(struct request *request, const struct cards *cards, struct query *query);
