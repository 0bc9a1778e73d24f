#include "daemon/control/remove.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/log.h"

static struct job *find_by_exponent(struct queue *queue, uint64_t exponent, struct error *err)
{
    struct job *found = NULL;
    for (struct job *job = TAILQ_FIRST(&queue->waiting); job; job = TAILQ_NEXT(job, link)) {
        if (job->line.exponent != exponent || job->tray == TRAY_FINISHED)
            continue;
        if (found) {
            error_set(err, ERROR_INPUT,
                      "jobs %" PRIu64 " and %" PRIu64 " are both for M%" PRIu64
                      "; name one by its number",
                      found->id, job->id, exponent);
            return NULL;
        }
        found = job;
    }
    if (!found)
        error_set(err, ERROR_INPUT, "no job for M%" PRIu64 " is in the queue", exponent);
    return found;
}

static struct job *find_named(struct queue *queue, const json_t *name, struct error *err)
{
    const char *text = json_is_string(name) ? json_string_value(name) : "";
    bool is_exponent = *text == 'M' || *text == 'm';
    char *end = NULL;
    uint64_t number =
        *text ? strtoull(text + is_exponent, &end, 10) : (uint64_t)json_integer_value(name);
    if (!number || (end && *end)) {
        error_set(err, ERROR_INPUT, "a job is named by its number, or by its exponent as in M127");
        return NULL;
    }
    if (is_exponent)
        return find_by_exponent(queue, number, err);
    struct job *job = queue_find(queue, number);
    if (job && job->tray != TRAY_FINISHED)
        return job;
    error_set(err, ERROR_INPUT,
              "no job %" PRIu64 " is in the queue; write M%" PRIu64 " for an exponent", number,
              number);
    return NULL;
}

static void request_remove(struct request *request)
{
    struct queue *queue = request->context;
    struct error err;
    struct job *job = find_named(queue, json_object_get(request->fields, "job"), &err);
    if (!job) {
        request_fail(request, &err);
        return;
    }
    bool give_back = *job->line.assignment_id || job->gpu != ANY_GPU;
    const struct text work = workline_describe(&job->line);
    log_notice("%s: removed%s", work.chars, give_back ? ", and to be given back" : "");
    request->reply = json_pack("{sI ss sb}", "job", (json_int_t)job->id, "work", work.chars,
                               "given_back", give_back);
    (give_back ? queue_give_back : queue_drop)(queue, job, request_conclude, request);
}

void remove_serve(struct server *server, struct queue *queue)
{
    server_register(server, "remove", " job ", request_remove, queue);
}
