/* vault.h: the residues that a job stores for its proof, in a subfolder of its own.
 * They are written, and read back now and then to find damage, beside the GPU. */
#pragma once

#include <gmp.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

/* A residue is known by its series and a number: x_k by k, and the middle m_i by i. */
enum vault_series { VAULT_WAYPOINT = 'x', VAULT_MIDDLE = 'm' };

enum { VAULT_AUDIT_SIZE = 32 };

struct vault_key {
    enum vault_series series;
    uint64_t number;
};

/* Set the first two fields, and zero the rest. */
struct vault {
    int job_dir;
    uint64_t exponent;
    struct vault_key missed; /* what vault_load last failed to read */
    struct task *writer, *reader, *auditor;
    struct audit *audit;
};

/* Starts to store value / 2^shift, and takes the value, leaving 0. It fails if the store before
 * it failed. */
int vault_store(struct vault *vault, enum vault_series series, uint64_t number, mpz_t value,
                uint64_t shift, struct error *err);

/* Returns 0 once all that was stored is durable. */
int vault_flush(struct vault *vault, struct error *err);

/* A residue that is missing is ERROR_DAMAGED too. One that cannot be read is not: it may yet be. */
int vault_load(struct vault *vault, enum vault_series series, uint64_t number, mpz_t value,
               struct error *err);

/* Starts to read the waypoint that will be loaded next. No store may be under way. */
void vault_prefetch(struct vault *vault, uint64_t iteration);

/* False only if it is certainly not there. */
bool vault_has_waypoint(const struct vault *vault, uint64_t iteration);

/* Starts to read back up to VAULT_AUDIT_SIZE waypoints, unless an audit is under way. */
void vault_start_audit(struct vault *vault, const uint64_t *iterations, size_t count);

/* Returns how many damaged waypoints a finished audit found; 0 while it goes on. */
size_t vault_collect_audit(struct vault *vault, uint64_t damaged[VAULT_AUDIT_SIZE]);

/* Waits for the file in hand, if there is one. */
void vault_close(struct vault *vault);

/* Closes the vault and deletes all that it holds. */
int vault_destroy(struct vault *vault, struct error *err);
