/* outbox.h: results on their way to PrimeNet. */
#pragma once

#include "daemon/primenet/client.h"

extern const struct step step_report;
bool outbox_awaits_upload(const struct lane *lane, const struct job *job);

/* The account that the job's proof belongs to. */
const char *outbox_account(const struct job *job);

/* Whether the server's answer to the result leaves open that it does not have it. */
bool outbox_is_in_doubt(const struct job *job);

/* Prepares a refused job for another try. Any thread may call it. */
void outbox_forget_refusal(struct job *job);

/* Retires the job, whose proof has been uploaded or else cannot be, and ends the step. */
void outbox_close(struct lane *lane, struct job *job, const char *proof_refusal);
