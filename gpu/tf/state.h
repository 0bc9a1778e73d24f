/* state.h: how far a trial factoring job has come, and its checkpoint. */
#pragma once

#include "gpu/checked/checkpoint.h"
#include "gpu/tf/factors.h"

#define TF_CHECKPOINT "tf-checkpoint"

struct tf_state {
    unsigned bits; /* the level in hand, by its upper bound; those below it are complete */
    struct tf_cursor cursor;
    struct tf_factors factors;
    unsigned faults;
    /* Another program did the first `count` of `classes` classes from 2^bit_lo to 2^bit_hi. */
    struct {
        unsigned bit_lo, bit_hi, classes, count;
    } adopted;
};

/* Where the line's job starts. */
struct tf_state tf_state_fresh(const struct workline *line);

/* The candidates of the level in hand that are ours to try. */
struct tf_range tf_state_range(const struct tf_state *state, const struct workline *line);

/* Gives a fresh state if there is no sound checkpoint. */
int tf_state_load(struct tf_state *state, const struct workline *line,
                  struct checkpoint *checkpoint, struct error *err);

/* Starts the write, as checkpoint_save does. */
int tf_state_save(const struct tf_state *state, const struct workline *line,
                  struct checkpoint *checkpoint, struct error *err);
