#include "daemon/schedule/orders.h"

#include <errno.h>
#include <stdlib.h>

#include "base/field.h"
#include "base/memory.h"
#include "base/record.h"

#define ORDERS_FILE "orders"

static const struct record_format format = {"orders", 1, 1 << 16};

struct orders_saving {
    STAILQ_ENTRY(orders_saving) link;
    struct orders *orders;
    json_t *fields;
    completion *done;
    void *data;
    int rc;
    struct error err;
};

void orders_load(struct orders *orders, struct scheduler *scheduler)
{
    const struct cards *cards = scheduler->cards;
    orders->scheduler = scheduler;
    STAILQ_INIT(&orders->savings);
    struct record record;
    struct error err;
    if (record_load(cards->queue->state->dir, ORDERS_FILE, &format, &record, &err) == 0) {
        scheduler->leaving = field_flag(record.fields, "leaving");
        record_free(&record);
    } else if (err.code != ENOENT) {
        notice_set(cards->events->notices, "orders",
                   "Any `owlctl leave` or `pause` from before the start is forgotten: %s",
                   err.text);
    }
}

static void save(void *data)
{
    struct orders_saving *saving = data;
    const struct state *state = saving->orders->scheduler->cards->queue->state;
    saving->rc =
        record_save(state->dir, ORDERS_FILE, NULL, &format, saving->fields, NULL, 0, &saving->err);
    if (saving->rc < 0)
        error_context(&saving->err, "it holds only until owld stops");
}

static void on_saved(void *data)
{
    struct orders_saving *saving = data;
    struct orders *orders = saving->orders;
    STAILQ_REMOVE_HEAD(&orders->savings, link);
    if (!STAILQ_EMPTY(&orders->savings))
        loop_offload(orders->scheduler->cards->loop, save, on_saved,
                     STAILQ_FIRST(&orders->savings));
    saving->done(saving->data, saving->rc < 0 ? &saving->err : NULL);
    json_decref(saving->fields);
    free(saving);
}

void orders_save(struct orders *orders, completion *done, void *data)
{
    const struct scheduler *scheduler = orders->scheduler;
    struct orders_saving *saving = memory_new(1, sizeof *saving);
    *saving = (struct orders_saving){.orders = orders, .done = done, .data = data};
    saving->fields = json_pack("{sb}", "leaving", scheduler->leaving);
    if (STAILQ_EMPTY(&orders->savings))
        loop_offload(scheduler->cards->loop, save, on_saved, saving);
    STAILQ_INSERT_TAIL(&orders->savings, saving, link);
}
