/* sweeps.h: one shape's kernels and tables on a device, ready to launch.
 * Launches are queued; the caller sleeps when too many wait. */
#pragma once

#include "gpu/residue/backend.h"
#include "gpu/residue/transform/kernels.h"

struct sweeps;

struct sweeps *sweeps_open(struct device *device, const struct shape *shape, uint64_t exponent,
                           struct error *err);
void sweeps_close(struct sweeps *sweeps);

const struct shape *sweeps_shape(const struct sweeps *sweeps);

/* Keeps sweeps from overlapping, though their kernels stay the same. */
void sweeps_hold_apart(struct sweeps *sweeps, bool apart);

/* The bytes that a residue or a multiplicand takes. */
uint64_t sweeps_buffer_size(const struct shape *shape);

/* One that holds zero. The caller releases it. */
struct buffer *sweeps_new_buffer(struct sweeps *sweeps, struct error *err);
void sweeps_release(struct sweeps *sweeps, struct buffer *buffer);

int sweeps_copy(struct sweeps *sweeps, struct buffer *out, struct buffer *in, struct error *err);

/* out = the product that `mode` names, of `in` with itself, m or m - n, still to be carried;
 * or `in` as a multiplicand. What the mode does not use may be NULL. */
int sweeps_columns(struct sweeps *sweeps, enum column_mode mode, struct buffer *out,
                   struct buffer *in, struct buffer *m, struct buffer *n, struct error *err);

/* One launch of correlate.cl. */
int sweeps_correlate(struct sweeps *sweeps, struct buffer *const *buffers, size_t count,
                     uint32_t terms, uint32_t adds, struct error *err);

/* Carries such a product in place. Only a watched sweep measures round-off and heeds `then`. */
int sweeps_carry(struct sweeps *sweeps, struct buffer *x, bool watched, struct epilogue then,
                 struct error *err);

int sweeps_subtract(struct sweeps *sweeps, struct buffer *out, struct buffer *a, struct buffer *b,
                    struct error *err);

/* These two wait for the device. */
int sweeps_import(struct sweeps *sweeps, struct buffer *x, const mpz_t value, struct error *err);
int sweeps_export(struct sweeps *sweeps, mpz_t value, struct buffer *x, struct error *err);

/* Waits for the device as briefly as can be, for timing. */
int sweeps_finish(struct sweeps *sweeps, struct error *err);

/* Waits for the device, and gives the largest round-off seen since the last call. */
int sweeps_wait(struct sweeps *sweeps, float *round_off, struct error *err);

/* Returns 1 if memory is known to have changed by itself, otherwise 0; or -1. It looks at all of a
 * guarded shape's, and at the tables of any other if a value has been imported since it last did.
 */
int sweeps_audit(struct sweeps *sweeps, struct error *err);
