/* import_receipts.h: what imports have handed over that no job shows, each under its MD5 in the
 * state directory's folder "imported". An empty file is a receipt, for a proof that went into a
 * job, a computer's identity or a line that may be repeated. Any other is a proof that waits for
 * its result. Calls block on the disk. */
#pragma once

#include "daemon/jobs/state.h"

/* An object that has "taken" or "waiting" under each MD5. */
json_t *import_receipts_list(const struct state *state, struct error *err);

/* It replaces a proof that waits. */
int import_receipts_write(const struct state *state, const char *md5, struct error *err);

/* Moves the durable file `name` of `dir` in. */
int import_receipts_keep_proof(const struct state *state, const char *md5, int dir,
                               const char *name, struct error *err);

/* Makes a proof that waits the file `name` of `dir` as well. */
int import_receipts_lend_proof(const struct state *state, const char *md5, int dir,
                               const char *name, struct error *err);
