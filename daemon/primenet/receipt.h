/* receipt.h: how far a finished job's results have got with the server. It is kept in the job's
 * notes, so save the job after a change. Any thread may call these for a job of its own. */
#pragma once

#include "daemon/jobs/job.h"

/* The first result that has had no final reply, or NULL. */
const json_t *receipt_next(const struct job *job);
bool receipt_next_is_last(const struct job *job);

/* Whether a server may have that result already, from an earlier send. */
bool receipt_was_sent(const struct job *job);
void receipt_set_sent(struct job *job, bool was_sent);

/* The final reply to that result. */
struct receipt {
    const char *account; /* the user that it was reported for */
    bool is_accepted;
    const char *refusal; /* if not NULL, the job is to be kept as refused */
    const char *doubt;   /* likewise, unless the server takes its proof */
};

void receipt_add(struct job *job, const struct receipt *receipt);

/* The server will not take the proof, which confirms any doubt that it has the result. */
void receipt_add_proof_refusal(struct job *job, const char *reason);

/* Each is "" if there is none. */
const char *receipt_account(const struct job *job);
const char *receipt_refusal(const struct job *job);
const char *receipt_doubt(const struct job *job);

/* Whether the server has refused the last result, which is the one that names the proof. */
bool receipt_lacks_last(const struct job *job);

bool receipt_awaits_upload(const struct job *job);

/* At the operator's word, the results that the server lacks go out, or count as sent. */
void receipt_reopen(struct job *job);
void receipt_mark_sent(struct job *job);
