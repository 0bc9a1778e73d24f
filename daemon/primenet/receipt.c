/* The notes:
 *
 *   answered   how many of the results have had a final reply
 *   sent       an object, with the index of each result that a server may have as a key
 *   account, refusal, doubt   as in struct receipt */
#include "daemon/primenet/receipt.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/field.h"

static void set_note(struct job *job, const char *key, json_t *value)
{
    if (!job->notes)
        job->notes = json_object();
    json_object_set_new(job->notes, key, value);
}

static size_t next_index(const struct job *job)
{
    return MAX((size_t)field_integer(job->notes, "answered"), job->accepted);
}

const json_t *receipt_next(const struct job *job)
{
    return json_array_get(job->results, next_index(job));
}

bool receipt_next_is_last(const struct job *job)
{
    return next_index(job) + 1 == json_array_size(job->results);
}

bool receipt_was_sent(const struct job *job)
{
    const json_t *sent = json_object_get(job->notes, "sent");
    return field_flag(sent, text_printf("%zu", next_index(job)).chars);
}

void receipt_set_sent(struct job *job, bool was_sent)
{
    if (!json_is_object(json_object_get(job->notes, "sent")))
        set_note(job, "sent", json_object());
    json_object_set_new(json_object_get(job->notes, "sent"),
                        text_printf("%zu", next_index(job)).chars, json_boolean(was_sent));
}

void receipt_add(struct job *job, const struct receipt *receipt)
{
    size_t index = next_index(job);
    if (receipt->is_accepted && job->accepted == index)
        job->accepted++;
    set_note(job, "answered", json_integer((json_int_t)index + 1));
    set_note(job, "account", json_string(receipt->account));
    if (receipt->refusal)
        set_note(job, "refusal", json_string(receipt->refusal));
    set_note(job, "doubt", json_string(receipt->doubt ? receipt->doubt : ""));
}

void receipt_add_proof_refusal(struct job *job, const char *reason)
{
    if (*receipt_doubt(job)) {
        reason = receipt_doubt(job);
        job->accepted = MIN(job->accepted, json_array_size(job->results) - 1);
    }
    if (!*receipt_refusal(job))
        set_note(job, "refusal", json_string(reason));
}

const char *receipt_account(const struct job *job)
{
    return field_text(job->notes, "account");
}

const char *receipt_refusal(const struct job *job)
{
    return field_text(job->notes, "refusal");
}

const char *receipt_doubt(const struct job *job)
{
    return field_text(job->notes, "doubt");
}

bool receipt_lacks_last(const struct job *job)
{
    return *receipt_doubt(job) && job->accepted < json_array_size(job->results);
}

bool receipt_awaits_upload(const struct job *job)
{
    return job->results && job->has_proof && !receipt_next(job);
}

void receipt_reopen(struct job *job)
{
    json_object_del(job->notes, "answered");
    json_object_del(job->notes, "refusal");
    free(job->refusal);
    job->refusal = NULL;
}

void receipt_mark_sent(struct job *job)
{
    receipt_reopen(job);
    json_object_del(job->notes, "doubt");
    job->accepted = json_array_size(job->results);
}
