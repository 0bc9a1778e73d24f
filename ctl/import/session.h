/* session.h: what the parts of owlctl import share.
 *
 * owlctl reads the folder, with the user's own rights, and sends the daemon what it finds, a job at
 * a time. A file that cannot be used is named, and the import goes on. Only a failure of the daemon
 * ends it, and running it again takes up what is left. */
#pragma once

#include "ctl/import/evidence.h"
#include "ctl/import/inventory.h"
#include "ctl/import/steps.h"

struct session {
    struct inventory inventory;
    struct evidence evidence;
    struct steps steps;
    json_t *receipts;   /* the daemon's, by MD5: "taken", or "waiting" for a proof without result */
    json_t *new_stages; /* a list of each stage 1 of P-1 that the daemon did not have */
    bool tf_continue;   /* the daemon's setting */
};

/* Has the daemon remember that it has taken a proof, an identity or a repeatable line. */
int session_ask_receipt(struct session *session, const char *md5, struct error *err);

/* After a step has failed: names the file and returns 0 if the daemon refused it, or else -1. */
int session_forgive(struct session *session, struct file *file, unsigned line,
                    const struct error *err);
