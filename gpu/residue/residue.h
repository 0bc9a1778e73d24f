/* residue.h: arithmetic mod M = 2^p - 1, in registers that live on the device.
 *
 * Operations are queued and return at once, or block asleep while the queue is full. They report
 * no errors themselves: a failure sticks to the ring, makes later operations do nothing, and comes
 * out of the next call that takes a `struct error`. A destination may also be a source.
 * A ring belongs to the thread that owns its device. */
#pragma once

#include <gmp.h>

#include "gpu/device/device.h"

#define RING_MAX_EXPONENT 2200000000u
#define MIN_DEVICE_EXPONENT 20000u

enum { RING_SHAPE_MAX = 128 };

enum transform_choice { TRANSFORM_AUTO, TRANSFORM_FP64, TRANSFORM_INTEGER };

/* Trying variants takes up to a minute, once for each device and length. */
enum tuning {
    TUNE_NEVER,
    TUNE_MEANWHILE, /* beside the work, within calls of ring_wait, which may change the length */
    TUNE_FIRST,
};

struct script;

struct ring_options {
    enum transform_choice transform;
    uint64_t min_length;          /* in words; 0 for the shortest that is safe */
    const char *min_length_field; /* the one arithmetic to which that applies; NULL for all */
    unsigned terms; /* the most products in a sum, as batch.h and convolution.h count; or 0 */
    const struct script *script; /* of formula.h, whose sums it makes room for too; or NULL */
    size_t batch;   /* the members of a typical operation of batch.h; 0 for single registers */
    bool in_convoy; /* long runs of squarings share their launches with other rings': convoy.h */
    enum tuning tune;
    bool guarded;      /* find any flipped bit in the ring's memory, for work that has no check */
    bool plain;        /* portable kernels only, whatever was tuned or asked for */
    const char *shape; /* as `owld bench` names one, used wherever it serves; may be NULL */
};

struct ring;         /* the modulus, with its transform on a device */
struct residue;      /* a register */
struct multiplicand; /* a value in transformed form, which is the quickest to multiply by */

/* A NULL device, like an exponent below MIN_DEVICE_EXPONENT, means GMP on the host. */
struct ring *ring_open(struct device *device, uint64_t exponent, const struct ring_options *options,
                       struct error *err);

/* Also frees the ring's remaining registers and multiplicands. */
void ring_close(struct ring *ring);

/* In words; 0 for GMP. */
uint64_t ring_length(const struct ring *ring);

/* The device memory that one register or multiplicand takes. */
uint64_t ring_register_size(const struct ring *ring);

/* Names the arithmetic for a log line, as in "FP64 7680K". */
const char *ring_describe(const struct ring *ring);

/* Its arithmetic, as in "FP64". */
const char *ring_field(const struct ring *ring);

/* The whole name of its shape, as ring_options takes it; empty for GMP. */
const char *ring_shape(const struct ring *ring);

/* The largest round-off that ring_wait has found, of which 0.5 would be a wrong digit. */
double ring_round_off(const struct ring *ring);

enum ring_health {
    RING_SOUND,
    RING_STRAINED, /* nothing went wrong yet, but the transform is too short for comfort */
    RING_INEXACT,  /* round-off or a carry went past its limit: values since then are suspect */
    RING_CORRUPT,  /* memory changed behind the ring's back: close it, and open another */
};

/* Waits for all that is queued. Returns the worst ring_health since the last call, or -1.
 * To move to a longer transform, open a ring whose min_length is ring_length() + 1. */
int ring_wait(struct ring *ring, struct error *err);

/* Whether tuning took some of the time up to the last ring_wait, which then tells nothing of the
 * speed of the work. */
bool ring_was_tuning(const struct ring *ring);

/* Both start as zero. ERROR_MEMORY from these leaves the ring usable. Freeing NULL does nothing. */
struct residue *residue_new(struct ring *ring, struct error *err);
struct multiplicand *multiplicand_new(struct ring *ring, struct error *err);
void residue_free(struct residue *x);
void multiplicand_free(struct multiplicand *m);

/* About the bytes of registers that the device had room for when it last refused the ring memory,
 * or 0 if it never has. */
uint64_t ring_room_found(const struct ring *ring);

/* 0 <= value <= M. */
void residue_set(struct residue *x, const mpz_t value);
void residue_set_ui(struct residue *x, unsigned long value);

/* 0 <= value < M. It drains the queue and costs about forty squarings. */
int residue_get(mpz_t value, const struct residue *x, struct error *err);

/* Returns 1 or 0, or -1. It costs about as much as residue_get. */
int residue_equal(const struct residue *a, const struct residue *b, struct error *err);

void residue_copy(struct residue *x, const struct residue *a);

/* x = a^(2^n), for n >= 1. */
void residue_square(struct residue *x, const struct residue *a, uint64_t n);

/* x = 3 a^2, and x = a^2 - 2^bit for bit < p. Each costs one squaring. */
void residue_square_triple(struct residue *x, const struct residue *a);
void residue_square_minus_bit(struct residue *x, const struct residue *a, uint64_t bit);

/* x = a b, at about 1.8 squarings, and x = a - b, at about 1. */
void residue_multiply(struct residue *x, const struct residue *a, const struct residue *b);
void residue_subtract(struct residue *x, const struct residue *a, const struct residue *b);

/* m = a, at about 0.5 squarings. */
void multiplicand_set(struct multiplicand *m, const struct residue *a);

/* x = a m, at about 1.25 squarings, and x = a (m - n), at about 1.5. */
void residue_multiply_by(struct residue *x, const struct residue *a, const struct multiplicand *m);
void residue_multiply_by_difference(struct residue *x, const struct residue *a,
                                    const struct multiplicand *m, const struct multiplicand *n);
