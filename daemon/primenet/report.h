/* report.h: results on their way to PrimeNet. */
#pragma once

#include "daemon/primenet/client.h"

extern const struct step step_report;

/* Takes a job whose results have all been answered out of the outbox, and ends the step. If its
 * proof cannot be uploaded, `proof_refusal` says why; otherwise it is NULL. */
void report_retire(struct lane *lane, struct job *job, const char *proof_refusal);
