#include "daemon/control/pause.h"

#include "base/log.h"
#include "daemon/cards/blame.h"
#include "daemon/cards/supervise.h"

struct pausing {
    struct cards *cards;
    struct orders *orders;
    struct request *waiting; /* for their GPUs to stop */
};

static bool names_gpu(const struct request *request, const struct gpu *gpu)
{
    const json_t *name = json_object_get(request->fields, "gpu");
    if (json_is_integer(name))
        return json_integer_value(name) == gpu->device.number;
    return !name ||
           (json_is_string(name) && device_is_named(&gpu->device, json_string_value(name)));
}

/* Acts on each GPU that the request names. Returns false, having answered, if there is none. */
static bool act_on_gpus(struct request *request, void (*act)(struct cards *, struct gpu *))
{
    struct cards *cards = ((struct pausing *)request->context)->cards;
    json_t *numbers = json_array();
    request->reply = json_pack("{so}", "gpus", numbers);
    for (struct gpu *gpu = cards->gpus; gpu < cards->gpus + cards->count; gpu++) {
        if (names_gpu(request, gpu)) {
            act(cards, gpu);
            json_array_append_new(numbers, json_integer(gpu->device.number));
        }
    }
    if (json_array_size(numbers))
        return true;
    request_refuse(request, "there is no such GPU in use; `owlctl status` lists them");
    return false;
}

static void request_pause(struct request *request)
{
    struct pausing *pausing = request->context;
    if (act_on_gpus(request, gpu_pause)) {
        request->deadline = loop_now(pausing->cards->loop) + GPU_SAVE_SECONDS;
        request->next = pausing->waiting;
        pausing->waiting = request;
    }
}

static void answer_waiting(void *data)
{
    struct pausing *pausing = data;
    const struct cards *cards = pausing->cards;
    for (struct request **link = &pausing->waiting, *request; (request = *link);) {
        bool busy = false;
        for (const struct gpu *gpu = cards->gpus; gpu < cards->gpus + cards->count; gpu++)
            busy |= names_gpu(request, gpu) && gpu->state == GPU_PAUSED && gpu->worker;
        if (busy && loop_now(cards->loop) < request->deadline) {
            link = &request->next;
            continue;
        }
        struct error err;
        error_set(&err, ERROR_DEVICE,
                  "the GPU is paused, but has not answered yet, so the card is not free");
        *link = request->next;
        request_conclude(request, busy ? &err : NULL);
    }
}

static void request_resume(struct request *request)
{
    struct pausing *pausing = request->context;
    if (!act_on_gpus(request, gpu_resume))
        return;
    blame_forgive(pausing->cards);
    struct scheduler *scheduler = pausing->orders->scheduler;
    if (!scheduler->leaving || json_object_get(request->fields, "gpu")) {
        request_conclude(request, NULL);
        return;
    }
    log_notice("no longer leaving");
    scheduler->leaving = false;
    json_object_set_new(request->reply, "stays", json_true());
    orders_save(pausing->orders, request_conclude, request);
}

void pause_serve(struct server *server, struct orders *orders)
{
    static struct pausing pausing;
    pausing = (struct pausing){orders->scheduler->cards, orders};
    server_register(server, "pause", " gpu ", request_pause, &pausing);
    server_register(server, "resume", " gpu ", request_resume, &pausing);
    loop_watch(server->loop, answer_waiting, &pausing);
}
