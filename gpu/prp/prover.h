/* prover.h: the proof of one PRP test, from its stored waypoints to the verified file.
 * A failed read costs only time. Damage and faults cost some of the power, or at worst the proof,
 * but never the test. */
#pragma once

#include "gpu/prp/middles.h"
#include "gpu/prp/verifier.h"
#include "gpu/prp/waypoints.h"
#include "protocol/md5.h"

struct prover {
    struct waypoints waypoints;
    char md5[MD5_DIGITS + 1]; /* empty until WORK_PROOF_FILE is durable */

    /* Private. */
    struct course *course;
    struct middles middles;

    unsigned failed_reads; /* in a row */
    double retry_at;

    struct verifier *verifier; /* of the draft, once that is written */
    char draft_md5[MD5_DIGITS + 1];
    struct mark verified; /* how far the verifier had come when the job was last open */
    unsigned refusals;
};

void prover_init(struct prover *prover, struct course *course, unsigned power);
void prover_clear(struct prover *prover);

/* To and from fields["proof"] and numbers[1]. Saving first makes the stored residues durable. */
int prover_save(struct prover *prover, struct snapshot *snapshot, struct error *err);
bool prover_can_restore(const struct prover *prover, const struct snapshot *snapshot);
void prover_restore(struct prover *prover, const struct snapshot *snapshot);

/* Works on the proof of `final`, which is x_p. Returns 1 once it is done or given up, or 0. */
int prover_advance(struct prover *prover, const mpz_t final, struct error *err);

/* True while it lets a disk that failed a read recover. Do not advance it meanwhile. */
bool prover_is_waiting(const struct prover *prover);

/* Checks the work so far, ahead of a prover_save. */
int prover_check(struct prover *prover, struct error *err);

/* The cost of building and verifying, in squarings, and how much of that is done. */
double prover_cost(const struct prover *prover);
double prover_cost_done(const struct prover *prover);

/* Deletes the stored residues. Call it once a checkpoint says that the proof is done. */
int prover_tidy(struct prover *prover, struct error *err);
