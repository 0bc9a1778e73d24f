/* sweeps.h: one shape's kernels and tables on a device, ready to launch.
 * Launches are queued; the caller sleeps when too many wait. The batches of one call have the same
 * count, which is at most the shape's `members` unless it says otherwise. */
#pragma once

#include "gpu/residue/backend.h"
#include "gpu/residue/transform/convolver.h"
#include "gpu/residue/transform/kernels.h"

/* Watching round-off slows a sweep, so of plain products only one in so many is watched. */
enum { WATCH_EVERY = 64 };

struct sweeps;

struct sweeps *sweeps_open(struct device *device, const struct shape *shape, uint64_t exponent,
                           struct error *err);
void sweeps_close(struct sweeps *sweeps);

const struct shape *sweeps_shape(const struct sweeps *sweeps);

/* Keeps sweeps from overlapping, though their kernels stay the same. */
void sweeps_hold_apart(struct sweeps *sweeps, bool apart);

/* The bytes that a residue or a multiplicand takes. */
uint64_t sweeps_register_size(const struct shape *shape);

/* Gives the store a buffer of as many zeros as its count. */
int sweeps_allocate(struct sweeps *sweeps, struct residue *store, struct error *err);
void sweeps_release(struct sweeps *sweeps, struct residue *store);

/* A batch that belongs to no ring, for trying a shape. Freeing an empty one does nothing. */
int sweeps_new_batch(struct sweeps *sweeps, struct batch *x, size_t count, struct error *err);
void sweeps_free_batch(struct sweeps *sweeps, struct batch x);

/* Of any count. `in` may be another channel's, if its queue is empty. */
int sweeps_copy(struct sweeps *sweeps, struct batch out, struct batch in, struct error *err);

/* out = the product that `mode` names, of `in` with itself or with m, or m alone, still to be
 * carried; or `in` as a multiplicand. What the mode does not use is NO_SUM. */
int sweeps_columns(struct sweeps *sweeps, enum column_mode mode, struct batch out, struct sum in,
                   struct sum m, struct error *err);

#define NO_SUM ((struct sum){.sign = 0})

/* How the shape's multiplicands lie; and convolve() on them, of any count. */
struct spectrum sweeps_spectrum(const struct shape *shape);
int sweeps_convolve(struct sweeps *sweeps, const struct convolution *convolution,
                    struct error *err);

/* Carries such a product in place. Only a watched sweep measures round-off and heeds `then`. */
int sweeps_carry(struct sweeps *sweeps, struct batch x, bool watched, struct epilogue then,
                 struct error *err);

/* Both sweeps of one squaring in place. */
int sweeps_square(struct sweeps *sweeps, struct batch x, bool watched, struct epilogue then,
                  struct error *err);

/* out = in, which has two terms. */
int sweeps_add(struct sweeps *sweeps, struct batch out, struct sum in, struct error *err);

/* These two wait for the device. */
int sweeps_import(struct sweeps *sweeps, struct batch x, mpz_t *values, struct error *err);
int sweeps_export(struct sweeps *sweeps, mpz_t *values, struct batch x, struct error *err);

/* Sleeps until the queue is empty, so that another channel may use a register. */
int sweeps_drain(struct sweeps *sweeps, struct error *err);

/* Waits for the device as briefly as can be, for timing. */
int sweeps_finish(struct sweeps *sweeps, struct error *err);

/* Waits for the device, and gives the largest round-off seen since the last call. */
int sweeps_wait(struct sweeps *sweeps, float *round_off, struct error *err);

/* Returns 1 if memory is known to have changed by itself, otherwise 0; or -1. It looks at all of a
 * guarded shape's, and at the tables of any other if a value has been imported since it last did.
 */
int sweeps_audit(struct sweeps *sweeps, struct error *err);
