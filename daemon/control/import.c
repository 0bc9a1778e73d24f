/* The "import" request, whose steps docs/control-protocol.md lists. */
#include "daemon/control/import.h"

#include <stdlib.h>

#include "base/field.h"
#include "base/memory.h"
#include "daemon/control/import_draft.h"
#include "daemon/control/import_queue.h"
#include "daemon/control/import_receipts.h"
#include "protocol/foreign.h"
#include "protocol/proof.h"

/* The jobs of an import wait for its end, as a later line may share an assignment or a number with
 * them. This is for a client that never gets there. */
static const double longest_wait_seconds = 600;

/* While `request` is set, its step is under way, and a thread of the pool may have all the rest. */
struct import {
    const struct scheduler *scheduler;
    struct queue *queue;
    struct primenet *primenet;
    struct id_list waiting; /* jobs that are not to start before the step "close" */
    struct request *request;
    struct draft draft;
    uint64_t abandoned_id; /* a draft whose folder is yet to be deleted, or 0 */
    uint64_t replaced_id;  /* the job whose place the draft takes, or 0 */

    int (*disk_work)(struct import *import, struct error *err);
    int rc;
    struct error err;
};

/* A completion. */
static void conclude(void *data, const struct error *err)
{
    struct import *import = data;
    struct request *request = import->request;
    import->request = NULL;
    request_conclude(request, err);
}

static void run_disk_work(void *data)
{
    struct import *import = data;
    if (import->abandoned_id)
        draft_discard(import->draft.state, import->abandoned_id);
    import->abandoned_id = 0;
    import->rc = 0;
    if (import->disk_work)
        import->rc = import->disk_work(import, &import->err);
}

static void on_disk_work_done(void *data)
{
    struct import *import = data;
    conclude(import, import->rc < 0 ? &import->err : NULL);
}

/* Answers the request with `reply` once the work, which may be NULL, is done. */
static int offload(struct import *import, struct request *request, json_t *reply,
                   int (*disk_work)(struct import *import, struct error *err))
{
    request->reply = reply;
    import->request = request;
    import->disk_work = disk_work;
    loop_offload(import->queue->loop, run_disk_work, on_disk_work_done, import);
    return 0;
}

static json_t *draft_reply(const struct import *import)
{
    return json_pack("{sI}", "job", (json_int_t)import->draft.id);
}

static void abandon_draft(struct import *import)
{
    import->abandoned_id = import->draft.id;
    import->replaced_id = 0;
    import->draft = (struct draft){import->queue->state};
}

static int read_line(const struct request *request, struct workline *line, struct error *err)
{
    int rc = workline_parse(field_text(request->fields, "line"), line, err);
    if (rc == 0)
        return draft_malformed(err);
    return rc < 0 ? -1 : 0;
}

static struct head_start read_head_start(const struct request *request)
{
    return (struct head_start){field_real(request->fields, "effort"),
                               field_integer(request->fields, "residues")};
}

static int list_receipts(struct import *import, struct error *err)
{
    json_t *receipts = import_receipts_list(import->queue->state, err);
    if (!receipts)
        return -1;
    return json_object_set_new(import->request->reply, "receipts", receipts);
}

static int write_receipt(struct import *import, struct error *err)
{
    return import_receipts_write(import->queue->state, field_text(import->request->fields, "md5"),
                                 err);
}

static int receive(struct import *import, struct error *err)
{
    return draft_receive(&import->draft, import->request->fields, err);
}

static int take(struct import *import, struct error *err)
{
    return draft_take(&import->draft, import->request->fields, err);
}

static int leave_proof(struct import *import, struct error *err)
{
    return draft_leave_proof(&import->draft, import->request->fields, err);
}

static int step_open(struct import *import, struct request *request, struct error *err)
{
    if (import->scheduler->leaving)
        return error_set(err, ERROR_INPUT,
                         "owld is leaving, and would give the work back; `owlctl resume` first");
    json_t *reply = json_pack("{sb}", "tf_continue", import->queue->config->tf_continue);
    return offload(import, request, reply, list_receipts);
}

static int step_close(struct import *import, struct request *request, struct error *err)
{
    (void)err;
    for (size_t i = 0; i < import->waiting.count; i++)
        import_release_job(import->queue, import->waiting.ids[i]);
    free(import->waiting.ids);
    import->waiting = (struct id_list){0};
    abandon_draft(import);
    return offload(import, request, NULL, NULL);
}

static int step_identity(struct import *import, struct request *request, struct error *err)
{
    (void)err;
    primenet_adopt_identity(import->primenet, field_text(request->fields, "guid"),
                            field_text(request->fields, "hardware"), request_conclude, request);
    return 0;
}

static int step_check(struct import *import, struct request *request, struct error *err)
{
    struct workline line;
    if (read_line(request, &line, err) < 0)
        return -1;
    request_reply(request, import_check_line(import->queue, &line, request->fields));
    return 0;
}

static int step_assignment(struct import *import, struct request *request, struct error *err)
{
    struct workline line;
    if (read_line(request, &line, err) < 0)
        return -1;
    if (!line.assignment_id[0])
        return draft_malformed(err);
    import_settle_assignment(import->queue, &line, request);
    return 0;
}

static struct job *find_replaced(struct queue *queue, uint64_t id, struct error *err)
{
    struct job *job = queue_find(queue, id);
    if (job && job_is_waiting(job))
        return job;
    error_set(err, ERROR_INPUT, "the job that it was for has just ended; import again");
    return NULL;
}

/* Returns 1 if a draft is to be made, and 0 if the job that it would replace has no use for it. */
static int check_draft(struct queue *queue, struct draft *draft, const struct request *request,
                       struct error *err)
{
    uint64_t replaced_id = (uint64_t)field_integer(request->fields, "replaces");
    if (draft->is_finished && replaced_id)
        return draft_malformed(err);
    if (draft->is_finished)
        return 1;
    if (!replaced_id) {
        if (queue_check(queue, &draft->line, err) < 0)
            return -1;
        return 1;
    }

    const struct job *job = find_replaced(queue, replaced_id, err);
    if (!job)
        return -1;
    draft->line = job->line;
    return import_is_ahead(job, read_head_start(request), err);
}

static int step_begin(struct import *import, struct request *request, struct error *err)
{
    struct draft draft = {import->queue->state,
                          .is_finished = field_flag(request->fields, "finished")};
    if (read_line(request, &draft.line, err) < 0)
        return -1;
    int is_wanted = check_draft(import->queue, &draft, request, err);
    if (is_wanted == 0)
        request_reply(request, NULL);
    if (is_wanted <= 0)
        return is_wanted;

    abandon_draft(import);
    draft.id = queue_take_id(import->queue);
    import->draft = draft;
    import->replaced_id = (uint64_t)field_integer(request->fields, "replaces");
    return offload(import, request, draft_reply(import), NULL);
}

static struct job *make_finished(const struct draft *draft, json_t *fields, struct error *err)
{
    json_t *results = json_object_get(fields, "results");
    size_t count = json_array_size(results), accepted = (size_t)field_integer(fields, "accepted");
    bool fits = count > 0 && accepted <= count;
    for (size_t i = 0; i < count && fits; i++) {
        struct workline line;
        fits = foreign_result_job(json_array_get(results, i), &line, err) == 0 &&
               line.exponent == draft->line.exponent;
    }
    if (!fits) {
        draft_malformed(err);
        return NULL;
    }
    struct job *job = job_new(&draft->line);
    job->results = json_incref(results);
    job->accepted = accepted;
    job->has_proof = draft->has_proof;
    job->notes =
        json_pack("{sb sb sb}", "imported", true, "keep_open", field_flag(fields, "keep_open"),
                  "repeated", field_flag(fields, "repeated"));
    job->finished = time(NULL);
    return job;
}

static struct job *make_waiting(struct import *import, struct request *request, struct error *err)
{
    const struct draft *draft = &import->draft;
    struct job *job = NULL;
    if (import->replaced_id) {
        const struct job *replaced = find_replaced(import->queue, import->replaced_id, err);
        if (!replaced)
            return NULL;
        job = import_make_successor(replaced);
    } else if (queue_check(import->queue, &draft->line, err) < 0) {
        return NULL;
    } else {
        job = job_new(&draft->line);
        cards_pin_to_worker(import->scheduler->cards, job,
                            field_integer(request->fields, "worker"));
    }
    job->held = work_kind_of(job->line.type)->needs_start_value && !draft->has_cert_start;
    job->imported = draft->residues * proof_residue_size(job->line.exponent);
    import_note_head_start(job, read_head_start(request));
    if (import_take_label(job, request->fields) < 0) {
        job_free(job);
        draft_malformed(err);
        return NULL;
    }

    const struct config *config = import->queue->config;
    if (*draft->found.factors || draft->found.curves)
        job_take_finding(job, job_result_line(config, &job->line, &draft->found), false);
    if (field_flag(request->fields, "wait")) {
        job->not_before = loop_now(import->queue->loop) + longest_wait_seconds;
        id_list_add(&import->waiting, draft->id);
    }
    return job;
}

/* The job that is replaced goes only once its successor is durable. */
static void on_added(void *data, const struct error *err)
{
    struct import *import = data;
    struct job *replaced = find_replaced(import->queue, import->replaced_id, &(struct error){0});
    import->replaced_id = 0;
    if (replaced && !err)
        queue_drop(import->queue, replaced, conclude, import);
    else
        conclude(import, err);
}

static int step_end(struct import *import, struct request *request, struct error *err)
{
    struct job *job = NULL;
    if (import->draft.is_finished)
        job = make_finished(&import->draft, request->fields, err);
    else
        job = make_waiting(import, request, err);
    if (!job)
        return -1;
    job->id = import->draft.id;
    import->draft.id = 0;
    request->reply = json_pack("{sI ss}", "job", (json_int_t)job->id, "work",
                               workline_describe(&job->line).chars);
    import->request = request;
    queue_add(import->queue, &job, 1, on_added, import);
    return 0;
}

/* A step either starts on the loop, and then answers unless it fails, or is work for the pool. */
static const struct step {
    const char *name;
    bool needs_draft;
    int (*start)(struct import *import, struct request *request, struct error *err);
    int (*disk_work)(struct import *import, struct error *err);
} steps[] = {
    {"open", .start = step_open},
    {"identity", .start = step_identity},
    {"check", .start = step_check},
    {"begin", .start = step_begin},
    {"data", true, .disk_work = receive},
    {"take", true, .disk_work = take},
    {"proof-waits", true, .disk_work = leave_proof},
    {"end", true, .start = step_end},
    {"receipt", .disk_work = write_receipt},
    {"assignment", .start = step_assignment},
    {"close", .start = step_close},
};

static int start_step(struct import *import, struct request *request, struct error *err)
{
    const struct step *step = steps;
    while (step < steps + COUNT_OF(steps) && !field_is(request->fields, "step", step->name))
        step++;
    if (step == steps + COUNT_OF(steps))
        return draft_malformed(err);

    uint64_t id = (uint64_t)field_integer(request->fields, "job");
    if (import->request || (step->needs_draft && (!id || id != import->draft.id)))
        return error_set(err, ERROR_SYSTEM, "another import is under way; run one at a time");
    if (step->start)
        return step->start(import, request, err);
    return offload(import, request, draft_reply(import), step->disk_work);
}

static void request_import(struct request *request)
{
    struct error err;
    if (start_step(request->context, request, &err) < 0)
        request_fail(request, &err);
}

void import_serve(struct server *server, const struct scheduler *scheduler,
                  struct primenet *primenet)
{
    static struct import import;
    import.scheduler = scheduler;
    import.queue = scheduler->cards->queue;
    import.primenet = primenet;
    server_register(server, "import",
                    " step job line finished guess whole replaces effort residues wait base64 as "
                    "iteration block res64 errors bit_lo bit_hi classes last_class factors "
                    "factor_count md5 path results accepted keep_open repeated reported "
                    "proof_power local fraction cost worker guid hardware ",
                    request_import, &import);
}
