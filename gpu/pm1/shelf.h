/* shelf.h: where the stage 1 of each number is kept once its job is gone, within a disk budget.
 * Any thread may call. All but shelf_new and shelf_free block on the disk. */
#pragma once

#include <gmp.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

struct shelf_label {
    uint64_t exponent, b1;
    uint64_t b2;      /* stage 2 has covered all primes from b1 up to here; b1 if none */
    bool is_imported; /* and no job has built on it yet */
};

struct shelf;

/* Its folder is made in `state_dir` when it is first needed. */
struct shelf *shelf_new(int state_dir);
void shelf_free(struct shelf *shelf);

/* Returns 1 with the label of what is kept for the exponent, 0 if nothing is, or -1. */
int shelf_find(struct shelf *shelf, uint64_t exponent, struct shelf_label *label,
               struct error *err);

/* y is the result of stage 1, and `product` that of stage 2, or 1. A damaged file is deleted. */
int shelf_read(struct shelf *shelf, const struct shelf_label *label, mpz_t y, mpz_t product,
               struct error *err);

/* Deletes what is kept under that label. */
int shelf_remove(struct shelf *shelf, const struct shelf_label *label, struct error *err);

/* Returns 1 once it is durable, 0 if what is kept for its exponent goes as far, or -1. `product`
 * is not read unless B2 is above B1.
 *
 * To stay within `budget` bytes, those with the lowest B1 go first, as they took the least work for
 * their size. Imported ones stay. If that leaves no room for this one, it fails with ERROR_INPUT.
 */
int shelf_put(struct shelf *shelf, const struct shelf_label *label, const mpz_t y,
              const mpz_t product, uint64_t budget, struct error *err);

/* What shelf_put would return now, unless the disk failed it. */
int shelf_would_take(struct shelf *shelf, const struct shelf_label *label, uint64_t budget,
                     struct error *err);
