/* chain.h: x_(k+1) = x_k^2 mod M, under the Gerbicz-Li check.
 *
 * The chain runs on from a verified mark. A check, which may fall on any iteration, either moves
 * the mark up to that iteration or takes the chain back to it. */
#pragma once

#include "gpu/checked/checkpoint.h"
#include "gpu/checked/guard.h"
#include "gpu/checked/pace.h"

/* A residue on the host, unshifted. */
struct mark {
    uint64_t iteration;
    mpz_t value;
};

void mark_copy(struct mark *to, const struct mark *from);

/* Other work that feeds on the chain's residues, and is verified and rolled back with it.
 * When the mark is at iteration v, it has taken all that it wants below v and nothing else. */
struct chain_rider {
    uint64_t end; /* a check falls on this iteration, if it is still to come */

    /* The next iteration that it wants, or UINT64_MAX. */
    uint64_t (*next)(struct chain_rider *rider);

    /* x holds the residue of that iteration, shifted. It only queues work. */
    void (*take)(struct chain_rider *rider, const struct residue *x);

    /* Checks what it took since the mark, and reads it to the host. x is the present residue.
     * Returns 1, 0 or -1. */
    int (*verify)(struct chain_rider *rider, const struct residue *x, uint64_t iteration,
                  struct error *err);

    /* Both checks passed: what `verify` read is now its state at the mark. */
    void (*commit)(struct chain_rider *rider);

    /* Goes back to the mark, which is at `iteration`: before the chain first runs, and after a
     * rollback or a change of ring. */
    int (*resume)(struct chain_rider *rider, struct guard *guard, uint64_t iteration,
                  struct error *err);

    /* Its state at the mark, to and from the job's checkpoint, where numbers[2] is its own. */
    void (*save)(const struct chain_rider *rider, struct snapshot *snapshot);
    void (*load)(struct chain_rider *rider, const struct snapshot *snapshot);
};

struct chain {
    struct guard *guard;
    struct chain_rider *rider; /* NULL for none. Set it before chain_start; clear it at any time */
    uint64_t first_shift;      /* the device holds x_k 2^(first_shift 2^k) */
    double period;             /* the usual seconds between checks */

    /* If not NULL, its bits triple the squarings, from the top: that takes 1 to 3^exponent. */
    mpz_srcptr exponent;

    struct mark verified;
    uint64_t iteration;
    struct pace pace;
    double check_seconds; /* what the last check took */

    /* Private. */
    struct residue *x, *base, *product, *last, *scratch;
    uint64_t block;   /* the squarings from one factor of the product to the next */
    uint64_t last_at; /* the iteration that `last` holds */
    uint64_t max_gap; /* the most squarings between checks; 0 until one has failed */
    double due_at;
    bool has_short_blocks;
};

void chain_init(struct chain *chain, struct guard *guard, double period);
void chain_clear(struct chain *chain);

/* Frees the registers until the next chain_start. The mark stays. */
void chain_rest(struct chain *chain);

/* Goes on from x_iteration = value, which is trusted and not 0. The guard must be open. */
int chain_start(struct chain *chain, uint64_t iteration, const mpz_t value, struct error *err);

/* Squares for about `seconds`, towards iteration `end`, but not past that or `pause`. */
int chain_run(struct chain *chain, uint64_t end, uint64_t pause, double seconds, struct error *err);

/* The present x_k as the device holds it: shifted, and not yet verified. */
int chain_peek(struct chain *chain, mpz_t value, struct error *err);

/* Its res64, unshifted. It holds once the mark has passed it, as a fault in the reading fails the
 * next check too. */
int chain_peek_res64(struct chain *chain, uint64_t *res64, struct error *err);

bool chain_check_is_due(const struct chain *chain);

/* Returns 1 if the mark moved up to the present, 0 if the chain went back to it, or -1. */
int chain_check(struct chain *chain, struct error *err);

/* chain_run, and a check if one is due or `end` is reached. Returns 1 once `end` is verified. */
int chain_advance(struct chain *chain, uint64_t end, double seconds, struct error *err);

/* Reads the two sides of an identity, and returns 1 if they are equal and not 0, or else 0 or -1.
 * `value` is the left one, or 0 if either is. */
int chain_sides_agree(mpz_t value, const struct residue *left, const struct residue *right,
                      struct error *err);

/* The time of a squaring in a long run, with its share of a check each period. */
double chain_seconds_each(const struct chain *chain);
