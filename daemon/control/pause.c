#include "daemon/control/pause.h"

#include "base/field.h"
#include "base/log.h"
#include "daemon/cards/blame.h"
#include "daemon/config/setting.h"

struct pausing {
    struct cards *cards;
    struct orders *orders;
    struct stopping *stopping;
    struct request *waiting; /* for their GPUs to stop */
};

static bool names_gpu(const struct request *request, const struct gpu *gpu)
{
    const struct text name = request_gpu_name(request);
    return !*name.chars || device_is_named(&gpu->device, name.chars);
}

/* Begins the reply with the GPUs that the request names. Returns false, having answered, if there
 * is none. */
static bool list_gpus(struct request *request, const struct cards *cards)
{
    json_t *numbers = json_array();
    request->reply = json_pack("{so}", "gpus", numbers);
    for (const struct gpu *gpu = cards->gpus; gpu < cards->gpus + cards->count; gpu++)
        if (names_gpu(request, gpu))
            json_array_append_new(numbers, json_integer(gpu->device.number));
    if (json_array_size(numbers))
        return true;
    request_refuse(request, "there is no such GPU in use; `owlctl status` lists them");
    return false;
}

static bool read_duration(struct request *request, double *seconds)
{
    static const struct setting limits = {.low = 1, .high = 366 * 86400};
    struct error err;
    if (!json_object_get(request->fields, "for"))
        return true;
    if (setting_duration(&limits, field_text(request->fields, "for"), seconds, &err) == 0)
        return true;
    request_fail(request, &err);
    return false;
}

static void request_pause(struct request *request)
{
    struct pausing *pausing = request->context;
    struct cards *cards = pausing->cards;
    double seconds = 0;
    if (!read_duration(request, &seconds) || !list_gpus(request, cards))
        return;
    for (struct gpu *gpu = cards->gpus; gpu < cards->gpus + cards->count; gpu++)
        if (names_gpu(request, gpu))
            orders_pause(pausing->orders, gpu, seconds);
    if (seconds > 0)
        json_object_set_new(request->reply, "seconds", json_real(seconds));
    orders_save(pausing->orders, request_arrive, request_await(request));
    request->deadline = loop_now(cards->loop) + GPU_SAVE_SECONDS;
    request->next = pausing->waiting;
    pausing->waiting = request_await(request);
}

static bool is_busy(const struct cards *cards, const struct request *request)
{
    for (const struct gpu *gpu = cards->gpus; gpu < cards->gpus + cards->count; gpu++)
        if (names_gpu(request, gpu) && gpu->state == GPU_PAUSED && gpu->worker)
            return true;
    return false;
}

static void answer_waiting(void *data)
{
    static const struct error silence = {
        ERROR_DEVICE,
        .text = "the GPU is paused, but has not answered yet, so the card is not free"};
    struct pausing *pausing = data;
    struct request **link = &pausing->waiting;
    while (*link) {
        struct request *request = *link;
        bool busy = is_busy(pausing->cards, request);
        if (busy && loop_now(pausing->cards->loop) < request->deadline) {
            link = &request->next;
        } else {
            *link = request->next;
            request_arrive(request, busy ? &silence : NULL);
        }
    }
}

static void resume_node(struct pausing *pausing, json_t *reply)
{
    struct scheduler *scheduler = pausing->orders->scheduler;
    const bool stays = scheduler->leaving && !scheduler->budget.is_spent;
    json_object_set_new(reply, "stays", json_boolean(stays));
    json_object_set_new(reply, "goes_on", json_boolean(stop_cancel(pausing->stopping)));
    if (stays) {
        log_notice("no longer leaving");
        scheduler->leaving = false;
    }
}

/* Only a change waits for the disk, as `resume` is also the way to have a failing one tried. */
static void request_resume(struct request *request)
{
    struct pausing *pausing = request->context;
    struct cards *cards = pausing->cards;
    struct orders *orders = pausing->orders;
    if (!list_gpus(request, cards))
        return;
    bool had_orders = orders->scheduler->leaving || json_object_size(orders->pauses);
    for (struct gpu *gpu = cards->gpus; gpu < cards->gpus + cards->count; gpu++)
        if (names_gpu(request, gpu))
            orders_resume(orders, gpu);
    blame_forgive(cards);
    if (!json_object_get(request->fields, "gpu"))
        resume_node(pausing, request->reply);
    if (had_orders)
        orders_save(orders, request_conclude, request);
    else
        request_conclude(request, NULL);
}

void pause_serve(struct server *server, struct orders *orders, struct stopping *stopping)
{
    static struct pausing pausing;
    pausing = (struct pausing){orders->scheduler->cards, orders, stopping};
    server_register(server, "pause", " gpu for ", request_pause, &pausing);
    server_register(server, "resume", " gpu ", request_resume, &pausing);
    loop_watch(server->loop, answer_waiting, &pausing);
}
