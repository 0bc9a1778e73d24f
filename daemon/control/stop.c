#include "daemon/control/stop.h"

#include "base/log.h"

static void request_stop(struct request *request)
{
    struct stopping *stopping = request->context;
    const json_t *after_job = json_object_get(request->fields, "after_job");
    if (after_job && !json_is_boolean(after_job)) {
        request_refuse(request, "\"after_job\" is true or false");
        return;
    }
    request->next = stopping->waiting;
    stopping->waiting = request;
    if (json_is_true(after_job)) {
        log_notice("stopping once the running jobs end");
        stopping->scheduler->after_job = true;
        loop_changed(stopping->loop);
    } else {
        log_notice("saving all work, and stopping");
        loop_stop(stopping->loop);
    }
}

void stop_serve(struct server *server, struct stopping *stopping)
{
    server_register(server, "stop", " after_job ", request_stop, stopping);
}

void stop_answer(struct stopping *stopping, const struct error *err)
{
    for (struct request *request; (request = stopping->waiting);) {
        stopping->waiting = request->next;
        request_conclude(request, err);
    }
}
