/* source.h: where work comes from and where results go: PrimeNet, a work folder, or the terminal of
 * `owld run`.
 *
 * A source adds jobs to the queue, and retires the jobs in its outbox. It
 * keeps this table as the first member of its own state. For the loop thread. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct job;

struct source {
    /* Called in each pass once the GPUs are known. No job starts until it returns true. */
    bool (*update)(struct source *source);

    /* Whether it has delivered all that it can without the operator. */
    bool (*is_settled)(const struct source *source);

    /* The daemon is stopping. */
    void (*stop)(struct source *source);

    /* Whether a job is not to start just yet, as its reservation is about to be answered. It may be
     * NULL. */
    bool (*keeps_back)(const struct source *source, const struct job *job);

    /* Whether a server still holds work that it has refused to take back. It may be NULL. */
    bool (*has_refused_return)(const struct source *source);
};
