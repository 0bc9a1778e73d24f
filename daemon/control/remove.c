#include "daemon/control/remove.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/field.h"
#include "base/log.h"
#include "daemon/control/selection.h"
#include "daemon/primenet/assignment.h"
#include "protocol/primenet.h"

bool remove_is_allowed(struct request *request, const struct cards *cards,
                       const struct id_list *ids)
{
    bool is_forced = false;
    if (!request_read_flag(request, "force", &is_forced))
        return false;
    double total = 0, most = 0;
    const struct job *furthest = NULL;
    for (size_t i = 0; i < ids->count; i++) {
        const struct job *job = queue_find(cards->queue, ids->ids[i]);
        double seconds = cards_seconds_done(cards, job);
        total += seconds;
        if (seconds > most) {
            most = seconds;
            furthest = job;
        }
    }
    if (is_forced || !furthest || total <= CARDS_TRIFLING_SECONDS)
        return true;
    struct text state = text_printf("has begun");
    const bool is_known = job_fraction_is_known(furthest);
    if (is_known)
        state = text_printf("is %.1f%% done", 100 * job_fraction(furthest));
    request_refuse(request,
                   "that would discard %s %s of work: job %" PRIu64 ", %s, %s\n"
                   "  Nothing is changed. Add --force to go ahead.",
                   is_known ? "about" : "up to", text_duration(total).chars, furthest->id,
                   workline_describe(&furthest->line).chars, state.chars);
    return false;
}

/* An id that has expired is gone already, and one that is shared stays with its other jobs. */
static bool goes_back(struct queue *queue, const struct job *job)
{
    if (job->results)
        return false;
    if (job->line.exponent >= PRIMENET_EXPONENT_END)
        return job_is_assigned(job);
    return assignment_is_held(job) && !assignment_rest(queue, job).has_work;
}

static void remove_job(struct request *request, struct queue *queue, struct job *job)
{
    if (job_is_waiting(job)) /* or the last words of one before it were a factor */
        queue_abandon(queue, job, request_arrive, request_await(request));
    json_t *entry = selection_list_job(request, job);
    if (!entry)
        return;
    json_object_update_new(entry, json_pack("{sb sI}", "given_back", goes_back(queue, job),
                                            "results", (json_int_t)json_array_size(job->results)));
    log_notice("%s: removed%s", field_text(entry, "work"),
               job->results ? ", but for what it has found" : "");
}

static void request_remove(struct request *request)
{
    struct cards *cards = request->context;
    struct id_list ids;
    if (!selection_of_waiting(request, cards->queue, true, &ids))
        return;
    if (remove_is_allowed(request, cards, &ids)) {
        request_await(request);
        for (size_t i = 0; i < ids.count; i++) {
            struct job *job = queue_find(cards->queue, ids.ids[i]);
            if (job)
                remove_job(request, cards->queue, job);
        }
        json_t *reply = request->reply, *listed = json_object_get(reply, "jobs");
        if (ids.count > json_array_size(listed))
            log_notice("%zu more jobs are removed", ids.count - json_array_size(listed));
        if (ids.count == 1)
            json_object_update(reply, json_array_get(listed, 0));
        json_object_set_new(reply, "has_user", json_boolean(*cards->config->user));
        request_arrive(request, NULL);
    }
    free(ids.ids);
}

void remove_serve(struct server *server, struct cards *cards)
{
    server_register(server, "remove", " job jobs all force ", request_remove, cards);
}
