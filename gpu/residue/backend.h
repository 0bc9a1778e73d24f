/* backend.h: what an implementation of residue.h provides. */
#pragma once

#include <sys/queue.h>

#include "gpu/residue/residue.h"

/* The storage of a register or a multiplicand. */
struct residue {
    struct ring *ring;
    LIST_ENTRY(residue) link;
    bool is_multiplicand;
    union {
        mpz_t number;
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

/* A failure of an operation that returns nothing is recorded in the ring. */
struct backend {
    void (*close)(struct ring *ring);
    enum ring_health (*wait)(struct ring *ring);
    int (*allocate)(struct residue *x, struct error *err);
    void (*release)(struct residue *x);
    void (*set)(struct residue *x, const mpz_t value);
    void (*get)(mpz_t value, const struct residue *x);
    void (*copy)(struct residue *x, const struct residue *a);
    void (*square)(struct residue *x, const struct residue *a, uint64_t n, struct epilogue then);
    void (*subtract)(struct residue *x, const struct residue *a, const struct residue *b);
    void (*prepare)(struct residue *m, const struct residue *a);
    /* x = a (m - n), or x = a m if n is NULL. */
    void (*multiply)(struct residue *x, const struct residue *a, const struct residue *m,
                     const struct residue *n);
    void (*correlate)(struct multiplicand *const *sums, size_t count, struct multiplicand *const *a,
                      size_t terms, struct multiplicand *const *b);
};

/* The first member of each backend's own state. */
struct ring {
    const struct backend *backend;
    uint64_t exponent, length, register_size;
    char description[48], shape[RING_SHAPE_MAX];
    const char *field;
    float round_off; /* the largest seen */
    bool was_tuning, failed;
    struct error failure;
    LIST_HEAD(, residue) registers;
    struct multiplicand *scratch;
};

struct ring *host_ring_open(uint64_t exponent, bool guarded);
struct ring *transform_ring_open(struct device *device, uint64_t exponent,
                                 const struct ring_options *options, struct error *err);
