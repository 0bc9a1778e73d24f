/* orders.h: what the operator has ordered that outlasts a restart. For the loop thread. */
#pragma once

#include "daemon/schedule/scheduler.h"

struct orders {
    struct scheduler *scheduler;
    STAILQ_HEAD(, orders_saving) savings; /* the first is under way */
};

/* At start-up, when it may block. Orders that cannot be read leave a notice. */
void orders_load(struct orders *orders, struct scheduler *scheduler);

/* Stores them as the scheduler has them now. */
void orders_save(struct orders *orders, completion *done, void *data);
