/* tf.h: trial factoring as a kind of work. It goes level by level, and in each class by class. */
#pragma once

#include "gpu/kind/kind.h"

extern const struct work_kind tf_kind;

/* What a checkpoint of mfaktc or mfakto says. */
struct tf_foreign_state {
    unsigned bit_lo, bit_hi; /* of the stage in hand */
    unsigned classes;        /* 420 or 4620 */
    unsigned last_class;     /* the last one finished */
    const char *factors;     /* decimal and comma-separated; empty if none is listed */
    unsigned factor_count;
};

/* Writes the checkpoint from which the line's job, in the folder `dir`, goes on after that state.
 * It needs no device. If the state does not fit the line or lacks a factor that it counts, it
 * fails with ERROR_INPUT and writes nothing, and the job can still run from its start. */
int tf_adopt(int dir, const struct workline *line, const struct tf_foreign_state *state,
             struct error *err);
