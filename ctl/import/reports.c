#include "ctl/import/reports.h"

#include <inttypes.h>

#include "protocol/foreign.h"

enum { HUNDRED_MILLION_DIGITS = 332192807 }; /* the least exponent that gives so many */

struct reporting {
    struct session *session;
    struct proofs *proofs;
    const json_t *open_ids;
};

static struct text describe(size_t unsent, bool has_proof)
{
    const struct text results = text_count((long long)unsent, "result");
    if (unsent && has_proof)
        return text_printf("%s and a proof to send", results.chars);
    if (unsent)
        return text_printf("%s to send", results.chars);
    if (has_proof)
        return text_printf("a proof to send");
    return text_printf("a factor that was sent before");
}

/* Sends results of one job, with the proof of the last if that is at hand. */
static int send_job(const struct reporting *reporting, json_t *results, bool are_unsent,
                    struct error *err)
{
    struct session *session = reporting->session;
    size_t count = json_array_size(results);
    const json_t *last = json_array_get(results, count - 1);
    struct workline job;
    if (foreign_result_job(last, &job, err) < 0) {
        err->kind = ERROR_INPUT;
        return -1;
    }
    if (step_begin(&session->steps, &job, json_pack("{sb}", "finished", true), err) < 0)
        return -1;
    const struct text md5 = result_proof_md5(last);
    bool has_proof = proofs_state(reporting->proofs, md5.chars) == PROOF_AT_HAND;
    if (has_proof && proofs_send(session, reporting->proofs, md5.chars, err) < 0)
        return -1;

    size_t unsent = are_unsent ? count : 0;
    json_t *fields =
        json_pack("{sO sI sb sb}", "results", results, "accepted", (json_int_t)(count - unsent),
                  "keep_open", field_flag(reporting->open_ids, job.assignment_id), "repeated",
                  result_set_has(session->evidence.in_daemon, last));
    if (step_end(&session->steps, fields, describe(unsent, has_proof).chars, err) < 0)
        return -1;
    for (size_t i = 0; i < count; i++)
        result_set_add(session->evidence.in_daemon, json_array_get(results, i));
    if (!has_proof)
        return 0;
    return session_ask_receipt(session, md5.chars, err);
}

static int send_accepted(const struct reporting *reporting, json_t *result, struct error *err)
{
    json_t *results = json_pack("[O]", result);
    int rc = send_job(reporting, results, false, err);
    json_decref(results);
    return rc;
}

/* The results of one assignment become one job, so that they are reported in order and only the
 * last one closes it. A batch is {"results", "first"}, with the index of the first. */
static json_t *make_batches(struct session *session, const struct result_list *list)
{
    json_t *batches = json_object();
    for (size_t i = 0; i < list->count; i++) {
        const struct found_result *result = &list->items[i];
        if (result->is_sent || result_set_has(session->evidence.in_daemon, result->json))
            continue;
        struct workline job;
        struct error err;
        if (foreign_result_job(result->json, &job, &err) < 0) {
            inventory_name(&session->inventory, result->file, result->line, "%s", err.text);
            continue;
        }
        struct text key = text_printf("%zu", i);
        if (job.assignment_id[0])
            key = text_printf("%s %" PRIu64, job.assignment_id, job.exponent);
        if (!json_object_get(batches, key.chars))
            json_object_set_new(batches, key.chars,
                                json_pack("{s[] sI}", "results", "first", (json_int_t)i));
        json_t *batch = json_object_get(batches, key.chars);
        json_array_append(json_object_get(batch, "results"), result->json);
    }
    return batches;
}

static int send_unsent(const struct reporting *reporting, const struct result_list *list,
                       struct error *err)
{
    json_t *batches = make_batches(reporting->session, list);
    int rc = 0;
    const char *key;
    json_t *batch;
    json_object_foreach (batches, key, batch) {
        const struct found_result *first = &list->items[field_integer(batch, "first")];
        if (rc == 0 && send_job(reporting, json_object_get(batch, "results"), true, err) < 0)
            rc = session_forgive(reporting->session, first->file, first->line, err);
    }
    json_decref(batches);
    return rc;
}

/* A factor that was sent before still has to end the daemon's jobs on its number. */
static bool is_news_to_daemon(const struct evidence *evidence, const json_t *result)
{
    struct workline job;
    return evidence_is_queued(evidence, foreign_result_exponent(result)) &&
           foreign_result_has_factor(result) && !result_set_has(evidence->in_daemon, result) &&
           foreign_result_job(result, &job, &(struct error){0}) == 0;
}

static bool may_be_withheld(const json_t *result)
{
    return field_is(result, "status", "P") && !json_object_get(result, "known-factors") &&
           foreign_result_exponent(result) >= HUNDRED_MILLION_DIGITS;
}

/* Sends what a result that needs no reporting still brings with it. */
static int follow_up(const struct reporting *reporting, const struct found_result *result,
                     struct error *err)
{
    struct session *session = reporting->session;
    const struct text md5 = result_proof_md5(result->json);
    enum proof_state proof = proofs_state(reporting->proofs, md5.chars);

    /* AutoPrimeNet deletes the proof of a result that it has sent. */
    if (*md5.chars && proof == PROOF_MISSING && !result->is_sent)
        inventory_name(&session->inventory, result->file, result->line,
                       "the proof of M%" PRIu64 " is missing; import the folder that has it, such "
                       "as PRPLL's -pool, and it is attached by its MD5, %s",
                       foreign_result_exponent(result->json), md5.chars);
    if (!result->is_sent)
        return 0;
    if (may_be_withheld(result->json))
        inventory_name(&session->inventory, result->file, result->line,
                       "M%" PRIu64 " is called PRIME; AutoPrimeNet lists one of this size as sent "
                       "even if it was told to keep it secret",
                       foreign_result_exponent(result->json));
    if (proof != PROOF_AT_HAND && !is_news_to_daemon(&session->evidence, result->json))
        return 0;
    if (send_accepted(reporting, result->json, err) < 0)
        return session_forgive(session, result->file, result->line, err);
    return 0;
}

/* Proofs whose results the daemon has from before. proofs_settle names one that is refused. */
static int send_late_proofs(const struct reporting *reporting, struct error *err)
{
    const struct evidence *evidence = &reporting->session->evidence;
    const char *md5;
    json_t *result;
    json_object_foreach (evidence->by_proof, md5, result) {
        if (proofs_state(reporting->proofs, md5) != PROOF_AT_HAND ||
            !result_set_has(evidence->in_daemon, result))
            continue;
        if (send_accepted(reporting, result, err) < 0 && err->kind != ERROR_INPUT)
            return -1;
    }
    return 0;
}

int reports_send(struct session *session, const struct results *results, struct proofs *proofs,
                 const json_t *open_ids, struct error *err)
{
    const struct reporting reporting = {session, proofs, open_ids};
    if (send_unsent(&reporting, &results->lines, err) < 0)
        return -1;
    for (size_t i = 0; i < results->lines.count; i++)
        if (follow_up(&reporting, &results->lines.items[i], err) < 0)
            return -1;
    if (send_late_proofs(&reporting, err) < 0)
        return -1;
    return proofs_settle(session, proofs, err);
}
