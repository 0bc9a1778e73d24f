/* orders.h: what the operator has ordered that outlasts a restart. For the loop thread. */
#pragma once

#include "daemon/schedule/scheduler.h"

struct orders {
    struct scheduler *scheduler;
    json_t *pauses; /* as stored: by card, the Unix time when each ends, or 0 */
    STAILQ_HEAD(, orders_saving) savings; /* the first is under way */
};

/* At start-up, when it may block. Orders that cannot be read leave a notice. */
void orders_load(struct orders *orders, struct scheduler *scheduler);

/* Once the cards are found, pauses those that were paused before the start. */
void orders_pause_again(struct orders *orders);

/* Resumes those whose time is up. */
void orders_update(struct orders *orders);

/* For so many seconds, or with 0 until it is resumed. The caller saves the orders. */
void orders_pause(struct orders *orders, struct gpu *gpu, double seconds);
void orders_resume(struct orders *orders, struct gpu *gpu);

/* Stores them as they are now. */
void orders_save(struct orders *orders, completion *done, void *data);
