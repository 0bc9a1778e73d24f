/* prover.h: the proof of one PRP test, from storing its points to the verified file.
 * A failed read costs only time. Damage and faults cost some of the power, or at worst the proof,
 * but never the test. */
#pragma once

#include "gpu/checked/course.h"
#include "gpu/prp/middles.h"
#include "gpu/prp/verifier.h"
#include "protocol/md5.h"

struct prover {
    unsigned power;           /* 0 if there is to be no proof */
    char md5[MD5_DIGITS + 1]; /* empty until WORK_PROOF_FILE is durable */

    /* Private. */
    struct course *course;
    struct vault vault;
    uint64_t audited; /* the index of the last point that was read back */
    struct middles middles;

    struct chain repair;
    uint64_t repairing, repaired; /* iterations; 0 for none */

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

/* For another program's test: lowers the power until all points up to `iteration` are there. */
void prover_adopt(struct prover *prover, uint64_t iteration);

/* The first iteration after this one whose residue is to be stored, or UINT64_MAX. */
uint64_t prover_next_point(const struct prover *prover, uint64_t iteration);

/* Stores the chain's present residue. After a rollback, a point is simply stored again. */
int prover_store_point(struct prover *prover, struct chain *chain, struct error *err);

/* Acts on the last audit of the stored points, and starts another on some up to `iteration`. */
void prover_audit(struct prover *prover, uint64_t iteration);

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
