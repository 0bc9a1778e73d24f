/* The "export" request, whose steps docs/control-protocol.md lists. */
#include "daemon/control/export.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/field.h"
#include "base/log.h"
#include "base/memory.h"
#include "daemon/control/export_files.h"
#include "daemon/control/import_queue.h"
#include "daemon/control/selection.h"

static const char objection[] = "it is being exported; if that has failed, export it again";

struct export
{
    struct cards *cards;
    struct queue *queue;
    struct primenet *primenet;
    struct request *stopping; /* a step "hold" whose job is still being saved, or NULL */
};

static struct job *find_waiting(const struct request *request, struct error *err)
{
    const struct export *export = request->context;
    uint64_t id = (uint64_t)field_integer(request->fields, "job");
    struct job *job = queue_find(export->queue, id);
    if (job && job_is_waiting(job))
        return job;
    error_set(err, ERROR_INPUT, "job %" PRIu64 " has ended", id);
    return NULL;
}

static bool is_held_for_export(const struct job *job)
{
    return job->objection && strcmp(job->objection, objection) == 0;
}

static struct job *find_held(const struct request *request, struct error *err)
{
    struct job *job = find_waiting(request, err);
    if (!job || is_held_for_export(job))
        return job;
    error_set(err, ERROR_INPUT, "job %" PRIu64 " is no longer held for its export", job->id);
    return NULL;
}

static bool share_assignment(const struct job *a, const struct job *b)
{
    return *a->line.assignment_id && strcasecmp(a->line.assignment_id, b->line.assignment_id) == 0;
}

/* Two nodes with one assignment would each close it under the other. */
static void add_siblings(const struct queue *queue, const struct job *job, struct id_list *ids)
{
    const struct job *other = queue_first_of_number(queue, job->line.exponent);
    for (; other; other = queue_next_of_number(other))
        if (job_is_waiting(other) && share_assignment(job, other))
            id_list_add(ids, other->id);
}

static void list_chosen(struct queue *queue, const struct id_list *ids, bool running, json_t *jobs)
{
    for (size_t i = 0; i < ids->count; i++)
        if (queue_find(queue, ids->ids[i])->begun == running)
            json_array_append_new(jobs, json_pack("{sI}", "job", (json_int_t)ids->ids[i]));
}

/* The running jobs are listed last, and so held last: their cards would start the others. */
static int step_choose(struct export *export, struct request *request, struct error *err)
{
    (void)err;
    struct id_list ids;
    if (!selection_of_waiting(request, export->queue, false, &ids))
        return 0;
    for (size_t i = 0, named = ids.count; i < named; i++)
        add_siblings(export->queue, queue_find(export->queue, ids.ids[i]), &ids);
    id_list_sort(&ids);
    json_t *jobs = json_object_get(request->reply, "jobs");
    list_chosen(export->queue, &ids, false, jobs);
    list_chosen(export->queue, &ids, true, jobs);
    json_object_set_new(request->reply, "count", json_integer((json_int_t)ids.count));
    free(ids.ids);
    request_conclude(request, NULL);
    return 0;
}

/* A discovery is not to depend on a folder's safe arrival. */
static int check_free_to_go(const struct job *job, struct error *err)
{
    const json_t *provisional = job->findings.provisional;
    bool has_answer = job_has_verdict(job);
    for (size_t i = 0; i < json_array_size(provisional); i++)
        has_answer |= result_is_discovery(json_array_get(provisional, i));
    if (has_answer)
        return error_set(err, ERROR_INPUT,
                         "job %" PRIu64 " has a factor or a verdict; let it finish here", job->id);
    if (job->objection && !is_held_for_export(job))
        return error_set(err, ERROR_INPUT, "job %" PRIu64 " is held: %s", job->id, job->objection);
    return 0;
}

static json_t *label_of(const struct job *job)
{
    char line[WORKLINE_MAX];
    workline_format(&job->line, line);
    double effort = import_effort_reached(job);
    if (job_has_begun(job))
        effort = fmax(effort, 1); /* even if how far is unknown */
    json_t *label = json_pack("{ss sf sf so*}", "line", line, "effort", effort, "fraction",
                              job_fraction(job), "reported", json_deep_copy(job->findings.final));
    json_object_set_new(label, "cost",
                        json_pack("{sf sf sI}", "seconds", job->cost.seconds, "joules",
                                  job->cost.joules, "errors", (json_int_t)job->cost.errors));
    if (job->is_local)
        json_object_set_new(label, "local", json_true());
    if (workline_is_repeatable(&job->line)) /* so that an import can tell it from its like */
        json_object_set_new(label, "serial", json_sprintf("%" PRIu64, uv_hrtime()));
    if (job->proof_power > 0)
        json_object_set_new(label, "proof_power", json_integer(job->proof_power));
    return label;
}

/* A completion. */
static void on_held(void *data, const struct error *err)
{
    struct request *request = data;
    const struct export *export = request->context;
    struct error gone;
    const struct job *job = find_held(request, &gone);
    if (err || !job) {
        request_fail(request, err ? err : &gone);
        return;
    }
    request->reply = json_pack("{sI ss sI so}", "job", (json_int_t)job->id, "work",
                               workline_describe(&job->line).chars, "exponent",
                               (json_int_t)job->line.exponent, "label", label_of(job));
    export_list_files(export->queue, job, request);
}

/* Returns whether the job is off its GPU, with all its work on the disk. */
static bool save_and_stop(struct cards *cards, struct job *job)
{
    job->not_before = INFINITY;
    if (job->runner && !cards_withdraw(cards, job)) {
        worker_recall(job->runner->worker, job->turn);
        return false;
    }
    if (job->sync.in_flight)
        return false;
    job->not_before = 0;
    return true;
}

static void hold_once_stopped(void *data)
{
    struct export *export = data;
    struct request *request = export->stopping;
    if (!request)
        return;
    struct error err;
    struct job *job = find_waiting(request, &err);
    if (job && !save_and_stop(export->cards, job))
        return;
    export->stopping = NULL;
    if (!job || check_free_to_go(job, &err) < 0)
        request_fail(request, &err);
    else
        queue_hold(export->queue, job, objection, on_held, request);
}

static int step_hold(struct export *export, struct request *request, struct error *err)
{
    if (export->stopping)
        return error_set(err, ERROR_SYSTEM, "another export is under way; run one at a time");
    export->stopping = request;
    hold_once_stopped(export);
    return 0;
}

static int step_read(struct export *export, struct request *request, struct error *err)
{
    const struct job *job = find_held(request, err);
    if (!job)
        return -1;
    export_read_file(export->queue, job, request);
    return 0;
}

static int step_cancel(struct export *export, struct request *request, struct error *err)
{
    struct job *job = find_held(request, err);
    if (!job)
        return -1;
    queue_hold(export->queue, job, NULL, request_conclude, request);
    return 0;
}

/* Keeps what is in the outbox from ending the assignment. Returns whether a result is there. */
static bool leave_assignment_open(struct queue *queue, const struct job *job)
{
    bool has_unsent = false;
    struct job *other = queue_first_of_number(queue, job->line.exponent);
    for (struct job *next; other; other = next) {
        next = queue_next_of_number(other);
        has_unsent |= other->results != NULL;
        if (job_is_waiting(other) || !share_assignment(job, other))
            continue;
        if (!other->notes)
            other->notes = json_object();
        json_object_set_new(other->notes, "keep_open", json_true());
        if (other->results)
            queue_save(queue, other, NULL, NULL);
        else if (other->list == &queue->outbox)
            queue_retire(queue, other, NULL, NULL, NULL);
    }
    return has_unsent;
}

static int step_end(struct export *export, struct request *request, struct error *err)
{
    struct job *job = find_held(request, err);
    if (!job || check_free_to_go(job, err) < 0)
        return -1;
    char line[WORKLINE_MAX];
    workline_format(&job->line, line);
    if (!field_is(request->fields, "line", line)) /* as when it has just been reserved */
        return error_set(err, ERROR_INPUT, "job %" PRIu64 " has changed; export it again", job->id);

    log_notice("%s: exported", workline_describe(&job->line).chars);
    request->reply = json_pack("{sb}", "unsent", leave_assignment_open(export->queue, job));
    primenet_disown(export->primenet, job->line.assignment_id);
    json_array_clear(job->findings.provisional); /* its checkpoint has them */
    queue_drop(export->queue, job, request_conclude, request);
    return 0;
}

/* A step leads to an answer, unless it fails. */
static void request_export(struct request *request)
{
    static const struct {
        const char *name;
        int (*start)(struct export *export, struct request *request, struct error *err);
    } steps[] = {
        {"choose", step_choose}, {"hold", step_hold},     {"read", step_read},
        {"end", step_end},       {"cancel", step_cancel},
    };
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        if (!field_is(request->fields, "step", steps[i].name))
            continue;
        struct error err;
        if (steps[i].start(request->context, request, &err) < 0)
            request_fail(request, &err);
        return;
    }
    request_refuse(request, "\"step\" is choose, hold, read, end or cancel");
}

void export_serve(struct server *server, struct cards *cards, struct primenet *primenet)
{
    static struct export export;
    export = (struct export){cards, cards->queue, primenet};
    loop_watch(cards->loop, hold_once_stopped, &export);
    server_register(server, "export", " step jobs job path offset line ", request_export, &export);
}
