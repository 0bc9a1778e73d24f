/* scenario.h: for each kind of work, a few hundred squarings' worth that end in its result. */
#pragma once

#include "gpu/residue/transform/field.h"
#include "gpu/work.h"

struct scenario {
    const char *name, *line;
    unsigned proof_power;
    double checkpoint_seconds;
    size_t batch; /* of a stage 2 by the polynomial; 0 for pairs */

    /* Brings the job's folder to where the device takes over. NULL starts it afresh. */
    int (*prepare)(const struct work_setup *setup, struct error *err);

    bool is_slow; /* to build its kernels, so it runs only when it is named */
};

enum { SCENARIOS = 12 };
extern const struct scenario scenarios[SCENARIOS];

/* What a run came to. */
struct answer {
    struct result result;

    /* P-1 and ECM have the same result in spite of most faults, so the residues of both stages are
     * compared too, by their digests. A stage 2 that went on from midway or by another plan has
     * another product. */
    uint64_t stage1, stage2;
    bool was_replanned;

    uint64_t operations;
    unsigned warnings, reopenings; /* the second, after the job failed */
};

struct run {
    const struct scenario *scenario;
    uint64_t exponent; /* 0 for the scenario's own */
    unsigned proof_power;
    struct device *device; /* NULL for GMP */
    const struct field *field;
    uint64_t flip_at; /* as flipper_start takes it */
    bool is_verbose;
};

/* Runs the job in a new subfolder of the current one, and opens it again if it fails, as the daemon
 * would. */
int scenario_run(const struct run *run, struct answer *answer, struct error *err);

bool answers_agree(const struct answer *answer, const struct answer *right);
