/* import_draft.h: a job that an import is building in a scratch folder, from the bytes that the
 * client sends. The daemon opens no path that a client names. Calls block on the disk. */
#pragma once

#include "daemon/jobs/state.h"

struct draft {
    const struct state *state;
    uint64_t id; /* 0 if there is none */
    struct workline line;
    bool is_finished, has_proof, has_cert_start;
    uint64_t uploaded;   /* bytes of the file in hand */
    uint64_t residues;   /* of a proof, taken */
    struct result found; /* the factors or curves that its checkpoint lists, if any */
};

/* The steps "data", "take" and "proof-waits". */
int draft_receive(struct draft *draft, json_t *fields, struct error *err);
int draft_take(struct draft *draft, json_t *fields, struct error *err);
int draft_leave_proof(struct draft *draft, json_t *fields, struct error *err);

/* Deletes the folder of one that was never added; failing that, the next start-up does. */
void draft_discard(const struct state *state, uint64_t id);

/* Says that a step does not fit, and returns -1. */
int draft_malformed(struct error *err);
