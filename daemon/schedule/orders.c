#include "daemon/schedule/orders.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

#include "base/field.h"
#include "base/memory.h"
#include "base/record.h"
#include "daemon/cards/supervise.h"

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
    orders->pauses = json_object();
    STAILQ_INIT(&orders->savings);
    struct record record;
    struct error err;
    if (record_load(cards->queue->state->dir, ORDERS_FILE, &format, &record, &err) == 0) {
        scheduler->leaving = field_flag(record.fields, "leaving");
        json_object_update(orders->pauses, json_object_get(record.fields, "pauses"));
        record_free(&record);
    } else if (err.code != ENOENT) {
        notice_set(cards->events->notices, "orders",
                   "Any `owlctl leave` or `pause` from before the start is forgotten: %s",
                   err.text);
    }
}

void orders_pause(struct orders *orders, struct gpu *gpu, double seconds)
{
    struct cards *cards = orders->scheduler->cards;
    bool is_timed = seconds > 0;
    gpu->resume_at = is_timed ? loop_now(cards->loop) + seconds : 0;
    json_object_set_new(orders->pauses, device_stable_id(&gpu->device).chars,
                        json_integer(is_timed ? time(NULL) + (time_t)ceil(seconds) : 0));
    gpu_pause(cards, gpu);
}

void orders_resume(struct orders *orders, struct gpu *gpu)
{
    gpu->resume_at = 0;
    json_object_del(orders->pauses, device_stable_id(&gpu->device).chars);
    gpu_resume(orders->scheduler->cards, gpu);
}

static void pause_again(struct orders *orders, struct gpu *gpu)
{
    const json_t *end = json_object_get(orders->pauses, device_stable_id(&gpu->device).chars);
    if (!end)
        return;
    double seconds = difftime((time_t)json_integer_value(end), time(NULL));
    if (!json_integer_value(end))
        orders_pause(orders, gpu, 0);
    else if (seconds > 0)
        orders_pause(orders, gpu, seconds);
    else
        orders_resume(orders, gpu);
}

void orders_pause_again(struct orders *orders)
{
    struct cards *cards = orders->scheduler->cards;
    for (size_t i = 0; i < cards->count; i++)
        pause_again(orders, &cards->gpus[i]);
}

void orders_update(struct orders *orders)
{
    struct cards *cards = orders->scheduler->cards;
    for (struct gpu *gpu = cards->gpus; gpu < cards->gpus + cards->count; gpu++)
        if (gpu->resume_at > 0 && loop_now(cards->loop) >= gpu->resume_at)
            orders_resume(orders, gpu);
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
    const bool is_to_leave = scheduler->leaving && !scheduler->leaves_for_budget;
    saving->fields =
        json_pack("{sb so}", "leaving", is_to_leave, "pauses", json_deep_copy(orders->pauses));
    if (STAILQ_EMPTY(&orders->savings))
        loop_offload(scheduler->cards->loop, save, on_saved, saving);
    STAILQ_INSERT_TAIL(&orders->savings, saving, link);
}
