#include "daemon/control/jobs.h"

#include "daemon/control/describe.h"
#include "daemon/schedule/forecast.h"

enum { PAGE_SIZE = 500 };

static void request_queue(struct request *request)
{
    struct cards *cards = request->context;
    json_int_t from = 0;
    if (!request_read_from(request, &from))
        return;
    /* A page begins at a job, so that those which end meanwhile do not shift it. */
    struct job *job = queue_find(cards->queue, (uint64_t)from);
    if (!job || job->list != &cards->queue->waiting) {
        job = TAILQ_FIRST(&cards->queue->waiting);
        while (job && job->id < (uint64_t)from)
            job = TAILQ_NEXT(job, link);
    }
    double busy[DEVICES_MAX];
    if (!from)
        forecast_queue(cards, busy);

    json_t *jobs = json_array();
    for (; job && json_array_size(jobs) < PAGE_SIZE; job = TAILQ_NEXT(job, link))
        if (job->tray != TRAY_FINISHED || job->results)
            json_array_append_new(jobs, describe_waiting(cards, job));
    request_reply(request, json_pack("{so so*}", "jobs", jobs, "next",
                                     job ? json_integer((json_int_t)job->id) : NULL));
}

void jobs_serve(struct server *server, struct cards *cards)
{
    server_register(server, "queue", " from ", request_queue, cards);
}
