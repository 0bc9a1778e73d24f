/* reports.h: the results and proofs that the server has yet to see, as finished jobs. */
#pragma once

#include "ctl/import/proofs.h"
#include "ctl/import/results.h"

/* `open_ids` is a set of the assignments that still have work to do. */
int reports_send(struct session *session, const struct results *results, struct proofs *proofs,
                 const json_t *open_ids, struct error *err);
