#include "daemon/control/steer.h"

#include <stdlib.h>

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

void steer_serve(struct server *server, struct cards *cards)
{
    server_register(server, "allow", " job jobs all ", request_allow, cards);
}
