#include "daemon/control/results.h"

#include <errno.h>
#include <malloc.h>
#include <stdlib.h>

#include "base/memory.h"
#include "daemon/jobs/load.h"

enum { PAGE_SIZE = 500, IDS_A_PAGE = 20000 };

struct reading {
    struct request *request;
    struct queue *queue;
    bool unsent;
    uint64_t id, end; /* the next to look for, and past the last */
    json_t *results;
    uint64_t unreadable;
    struct error err;
};

/* Jobs only move forward through these trays, so none is missed or read twice. */
static void read_job(struct reading *reading, const struct state *state)
{
    static const enum tray trays[] = {TRAY_FINISHED, TRAY_REFUSED, TRAY_WITHHELD, TRAY_REPORTED};
    size_t count = reading->unsent ? COUNT_OF(trays) - 1 : COUNT_OF(trays);
    for (size_t i = 0; i < count; i++) {
        struct error err;
        struct job *job = state_load_job(state, trays[i], reading->id, &err);
        if (!job && err.code == ENOENT)
            continue;
        if (!job) {
            reading->unreadable = reading->id;
            reading->err = err;
            return;
        }
        bool skips_accepted =
            reading->unsent || json_is_true(json_object_get(job->notes, "repeated"));
        for (size_t j = skips_accepted ? job->accepted : 0; j < json_array_size(job->results); j++)
            json_array_append(reading->results, json_array_get(job->results, j));
        job_free(job);
        return;
    }
}

static void read_results(void *data)
{
    struct reading *reading = data;
    for (uint64_t last = reading->id + IDS_A_PAGE;
         reading->id < reading->end && reading->id < last &&
         json_array_size(reading->results) < PAGE_SIZE && !reading->unreadable;
         reading->id++)
        read_job(reading, reading->queue->state);
}

static void on_results_read(void *data)
{
    struct reading *reading = data;
    if (reading->unreadable)
        queue_pass_over(reading->queue, reading->unreadable, &reading->err);
    request_reply(
        reading->request,
        json_pack("{so so*}", "results", reading->results, "next",
                  reading->id < reading->end ? json_integer((json_int_t)reading->id) : NULL));
    if (reading->id >= reading->end)
        malloc_trim(0); /* each thread of the pool has held a page */
    free(reading);
}

static void request_results(struct request *request)
{
    struct queue *queue = request->context;
    json_int_t from = 0;
    if (!request_read_from(request, &from))
        return;
    struct reading *reading = memory_new(1, sizeof *reading);
    *reading = (struct reading){
        request,        queue,          json_is_true(json_object_get(request->fields, "unsent")),
        (uint64_t)from, queue->next_id, json_array()};
    loop_offload(queue->loop, read_results, on_results_read, reading);
}

void results_serve(struct server *server, struct queue *queue)
{
    server_register(server, "results", " unsent from ", request_results, queue);
}
