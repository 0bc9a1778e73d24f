/* backend.h: what an implementation of residue.h provides. */
#pragma once

#include <sys/queue.h>

#include "gpu/residue/convolution.h"

/* One allocation: a register, a multiplicand, or all that a batch chooses among. */
struct residue {
    struct ring *ring;
    LIST_ENTRY(residue) link;
    size_t count;
    bool may_be_transformed; /* some of it may hold a multiplicand */
    union {
        mpz_t *numbers;
        struct buffer *buffer;
    };
};

struct multiplicand {
    struct residue storage;
};

/* What follows a product at no further cost: x = factor x - 2^bit. */
struct epilogue {
    unsigned factor;
    bool subtracts;
    uint64_t bit;
};

#define NOTHING_MORE ((struct epilogue){.factor = 1})

/* A failure of an operation that returns nothing is recorded in the ring. All the batches of one
 * operation have the same count, which is not 0. */
struct backend {
    void (*close)(struct ring *ring);
    enum ring_health (*wait)(struct ring *ring);
    int (*allocate)(struct residue *store, struct error *err);
    void (*release)(struct residue *store);
    void (*set)(struct batch x, mpz_t *values);
    void (*get)(mpz_t *values, struct batch x);
    /* NULL if scripts are run step by step. */
    struct routine *(*open_routine)(struct ring *ring, const struct script *script,
                                    struct error *err);
    void (*copy)(struct batch x, struct batch a);
    void (*add)(struct batch x, struct sum a);
    /* Squares n times, each with the epilogue. */
    void (*square)(struct batch x, struct sum a, uint64_t n, struct epilogue then);
    void (*prepare)(struct batch m, struct sum a);
    void (*restore)(struct batch x, struct batch m);
    void (*multiply_by)(struct batch x, struct sum a, struct sum m);
    /* NULL if it is best done by preparing b. */
    void (*multiply)(struct batch x, struct sum a, struct sum b);
    void (*convolve)(struct ring *ring, const struct convolution *convolution);
};

/* The first member of each backend's own state. */
struct ring {
    const struct backend *backend;
    uint64_t exponent, length, register_size;
    size_t full_batch, ideal_batch, largest_batch;
    char description[48], shape[RING_SHAPE_MAX];
    const char *field;
    float round_off;                 /* the largest seen */
    bool residues_are_multiplicands; /* so preparing one gains nothing */
    bool was_tuning, failed;
    struct error failure;
    size_t held;         /* registers; once it has failed, those that it had then */
    uint64_t room_found; /* at the last allocation that was refused */
    LIST_HEAD(, residue) registers;
    struct batch scratch; /* full_batch registers, or 1 if `multiply` is not NULL */
};

/* Runs a call that takes the ring's `failure`, unless the ring has failed already. */
#define RING_ATTEMPT(ring, call) ((ring)->failed = (ring)->failed || (call) < 0)

/* Notes a round-off. One past 0.5 looks like less, so a value near it has to count as an error. */
static inline enum ring_health ring_judge(struct ring *ring, float round_off)
{
    if (round_off > ring->round_off)
        ring->round_off = round_off;
    if (round_off < 0.40f)
        return RING_SOUND;
    return round_off < 0.44f ? RING_STRAINED : RING_INEXACT;
}

/* Returns -1, and the failure, if the ring has failed. */
int ring_report(const struct ring *ring, struct error *err);

/* Makes a zeroed allocation of the ring's, in memory that residue_free will free. */
int ring_allocate(struct ring *ring, struct residue *store, size_t count, struct error *err);

/* The members from `first` on, of each of its terms. */
struct sum sum_part(struct sum a, size_t first, size_t count);

struct ring *host_ring_open(uint64_t exponent, bool guarded);
struct ring *transform_ring_open(struct device *device, uint64_t exponent,
                                 const struct ring_options *options, struct error *err);
