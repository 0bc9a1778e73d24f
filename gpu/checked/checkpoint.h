/* checkpoint.h: a job's saved state, in two generations, written beside the GPU.
 * It holds plain numbers, so any device and any transform can resume from it. */
#pragma once

#include <gmp.h>
#include <jansson.h>
#include <stdint.h>

#include "base/error.h"

enum { CHECKPOINT_NUMBERS = 8 };

/* What a kind of work saves: its own JSON object, and numbers >= 0 (unused ones stay 0). */
struct snapshot {
    json_t *fields;
    mpz_t numbers[CHECKPOINT_NUMBERS];
};

/* Takes over the reference to `fields`. */
struct snapshot *snapshot_new(json_t *fields);
void snapshot_free(struct snapshot *snapshot);

/* As record_load and record_save do, for one file. */
struct snapshot *snapshot_read(int dir, const char *name, struct error *err);
int snapshot_write(const struct snapshot *snapshot, int dir, const char *name, const char *previous,
                   struct error *err);

/* The files `name` and `name`.old in `dir`. With dir = -1, nothing is stored. */
struct checkpoint {
    int dir;
    const char *name;
    struct task *writer;
};

/* Offers the newer generation and then the older to `accept`, which checks it and copies what it
 * needs, or fails with ERROR_DAMAGED. Returns 1 once one is accepted and 0 if none is left, so that
 * the job starts afresh. Damaged files are logged and renamed to *.bad. Other errors return -1. */
int checkpoint_load(struct checkpoint *checkpoint,
                    int (*accept)(void *job, const struct snapshot *snapshot, struct error *err),
                    void *job, struct error *err);

/* Starts to write the snapshot, and takes it over. If the write before it failed, it waits for this
 * one, and fails if that does too. */
int checkpoint_save(struct checkpoint *checkpoint, struct snapshot *snapshot, struct error *err);

/* Returns 0 once the last snapshot is durable. Call it before dropping the checkpoint. */
int checkpoint_flush(struct checkpoint *checkpoint, struct error *err);
