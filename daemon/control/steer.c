#include "daemon/control/steer.h"

#include <stdlib.h>

#include "base/field.h"
#include "base/log.h"
#include "daemon/control/selection.h"

static void request_allow(struct request *request)
{
    struct queue *queue = ((struct cards *)request->context)->queue;
    struct id_list ids;
    if (!selection_of_waiting(request, queue, false, &ids))
        return;
    request_await(request);
    for (size_t i = 0; i < ids.count; i++) {
        struct job *job = queue_find(queue, ids.ids[i]);
        if (!job->objection)
            continue;
        log_notice("%s: allowed to run", workline_describe(&job->line).chars);
        job->line.may_reserve = false;
        queue_hold(queue, job, NULL, request_arrive, request_await(request));
        selection_list_job(request, job);
    }
    free(ids.ids);
    request_arrive(request, NULL);
}

bool steer_read_gpu(struct request *request, const struct cards *cards, const struct gpu **gpu)
{
    const struct text name = request_gpu_name(request);
    *gpu = *name.chars ? cards_find(cards, name.chars) : NULL;
    if (*gpu || !*name.chars)
        return true;
    request_refuse(request, "there is no such GPU in use; `owlctl status` lists them");
    return false;
}

static void request_move(struct request *request)
{
    struct cards *cards = request->context;
    struct queue *queue = cards->queue;
    const struct gpu *gpu = NULL;
    bool first = false, unpins = field_is(request->fields, "gpu", "any");
    if (!request_read_flag(request, "first", &first))
        return;
    if (!unpins && !steer_read_gpu(request, cards, &gpu))
        return;
    if (!first && !gpu && !unpins) {
        request_refuse(request, "move takes --first, --gpu or both");
        return;
    }
    struct id_list ids;
    if (!selection_of_waiting(request, queue, false, &ids))
        return;

    uint64_t rank = queue->top_rank + ids.count;
    request_await(request);
    for (size_t i = 0; i < ids.count; i++) {
        struct job *job = queue_find(queue, ids.ids[i]);
        if (first)
            queue_set_rank(queue, job, rank - i);
        if (gpu || unpins)
            cards_pin(job, gpu);
        queue_save(queue, job, request_arrive, request_await(request));
        selection_list_job(request, job);
    }
    free(ids.ids);
    request_arrive(request, NULL);
}

void steer_serve(struct server *server, struct cards *cards)
{
    server_register(server, "allow", " job jobs all ", request_allow, cards);
    server_register(server, "move", " job jobs all first gpu ", request_move, cards);
}
