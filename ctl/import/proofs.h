/* proofs.h: finished proofs, which are joined to their results by MD5 wherever either lies. */
#pragma once

#include "ctl/import/session.h"

struct proof_file {
    struct file *file;
    struct text md5;
    struct workline test; /* its exponent is 0 unless the file is a whole proof */
};

struct proofs {
    struct proof_file *files;
    size_t count;
    json_t *receipts; /* the session's */
};

/* Free `files`. */
struct proofs proofs_read(struct session *session);

enum proof_state { PROOF_MISSING, PROOF_AT_HAND, PROOF_TAKEN };
enum proof_state proofs_state(const struct proofs *proofs, const char *md5);

/* Gives a proof that is at hand to the job being sent; its receipt follows that job's end. */
int proofs_send(struct session *session, struct proofs *proofs, const char *md5, struct error *err);

/* Settles the files. The daemon keeps a whole proof that no result names, for a later import. */
int proofs_settle(struct session *session, struct proofs *proofs, struct error *err);
