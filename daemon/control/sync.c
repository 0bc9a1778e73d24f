#include "daemon/control/sync.h"

#include <stdlib.h>

#include "base/log.h"
#include "base/memory.h"
#include "daemon/control/selection.h"
#include "daemon/history/aside.h"
#include "daemon/primenet/receipt.h"

struct recalling {
    struct recall recall;
    struct request *request;
    void (*then)(struct request *request, size_t count);
};

static struct queue *queue_of(const struct request *request)
{
    return ((const struct syncer *)request->context)->history->queue;
}

static bool check_user(struct request *request)
{
    if (*queue_of(request)->config->user)
        return true;
    request_refuse(request, "no PrimeNet user is set; put `user = NAME` in owld.conf, and reload");
    return false;
}

static void on_recalled(void *data, const struct error *err)
{
    struct recalling *recalling = data;
    if (err)
        request_fail(recalling->request, err);
    else
        recalling->then(recalling->request, recalling->recall.count);
    free(recalling->recall.queries);
    free(recalling);
}

static void start_recall(struct request *request, const struct selection *selection,
                         struct recall recall, void (*then)(struct request *, size_t count))
{
    struct recalling *recalling = memory_new(1, sizeof *recalling);
    recall.query_count = selection->count;
    recall.queries = memory_new(selection->count, sizeof *recall.queries);
    for (size_t i = 0; i < selection->count && !selection->is_all; i++)
        recall.queries[i] = job_name_query(&selection->names[i]);
    recall.done = on_recalled;
    recall.data = recalling;
    *recalling = (struct recalling){recall, request, then};
    aside_recall(((struct syncer *)request->context)->history, &recalling->recall);
}

static void sync_now(struct request *request, size_t recalled)
{
    (void)recalled;
    primenet_sync(((struct syncer *)request->context)->primenet, request_conclude, request);
}

static void request_sync(struct request *request)
{
    bool resends = false;
    if (!request_read_flag(request, "resend", &resends) || !check_user(request))
        return;
    if (resends)
        start_recall(request, &(struct selection){.count = 1, .is_all = true},
                     (struct recall){.only_refused = true, .prepare = receipt_reopen}, sync_now);
    else
        sync_now(request, 0);
}

static void reply_count(struct request *request, size_t count)
{
    request_await(request);
    request->reply = json_pack("{sI}", "count", (json_int_t)count);
    struct error err = {ERROR_INPUT, .text = "no such job has a result that is set aside; see "
                                             "`owlctl results --unsent`"};
    bool names_jobs = !json_is_true(json_object_get(request->fields, "all"));
    request_arrive(request, count == 0 && names_jobs ? &err : NULL);
}

static void request_send(struct request *request)
{
    struct selection selection;
    if (!check_user(request) || !selection_read(request, &selection))
        return;
    start_recall(request, &selection, (struct recall){.prepare = receipt_reopen}, reply_count);
    free(selection.names);
}

static bool is_named(const struct selection *selection, const struct job *job)
{
    for (size_t i = 0; i < selection->count; i++)
        if (job_name_fits(&selection->names[i], job))
            return true;
    return false;
}

/* What is in the outbox is on its way if there is a user, so "all" then leaves it alone. */
static void mark_outbox(struct request *request, size_t count)
{
    struct queue *queue = queue_of(request);
    struct selection selection;
    if (!selection_read(request, &selection))
        return;
    struct job *job = TAILQ_FIRST(&queue->outbox);
    if (selection.is_all && config_delivers(queue->config))
        job = NULL;
    for (struct job *next; job; job = next) {
        next = TAILQ_NEXT(job, link);
        if (job->accepted == json_array_size(job->results) || !is_named(&selection, job))
            continue;
        receipt_mark_sent(job);
        count++;
        if (job->has_proof)
            queue_save(queue, job, request_arrive, request_await(request));
        else
            queue_retire(queue, job, NULL, request_arrive, request_await(request));
    }
    free(selection.names);
    log_notice("the results of %s count as sent", text_count((long long)count, "job").chars);
    reply_count(request, count);
}

static void request_mark_sent(struct request *request)
{
    struct selection selection;
    if (!selection_read(request, &selection))
        return;
    start_recall(request, &selection, (struct recall){.prepare = receipt_mark_sent}, mark_outbox);
    free(selection.names);
}

void sync_serve(struct server *server, struct syncer *syncer)
{
    server_register(server, "sync", " resend ", request_sync, syncer);
    server_register(server, "send", " job jobs all ", request_send, syncer);
    server_register(server, "mark-sent", " job jobs all ", request_mark_sent, syncer);
}
