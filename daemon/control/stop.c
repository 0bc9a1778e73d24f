#include "daemon/control/stop.h"

#include "base/log.h"

static void request_stop(struct request *request)
{
    struct stopping *stopping = request->context;
    bool after_job = false;
    if (!request_read_flag(request, "after_job", &after_job))
        return;
    request->next = stopping->waiting;
    stopping->waiting = request;
    if (after_job) {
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

bool stop_cancel(struct stopping *stopping)
{
    if (!stopping->scheduler->after_job || stopping->loop->stopping)
        return false;
    log_notice("no longer stopping");
    stopping->scheduler->after_job = false;
    stop_answer(stopping,
                &(struct error){ERROR_SYSTEM, .text = "`resume` has called the stop off"});
    return true;
}
