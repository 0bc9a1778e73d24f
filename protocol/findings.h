/* findings.h: what one job has found, as result lines, each kept once.
 *
 * A job shows its findings again at every step, and after a restart from a checkpoint it may show
 * less than it did before. Merging only ever adds: a line is dropped only for one that says all
 * that it said. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

/* Two arrays of result lines. When the job ends, however it ends, both are to be reported. */
struct findings {
    json_t *final;       /* these never change, and may be sent at once, in this order */
    json_t *provisional; /* the job may yet replace these with fuller ones */
};

/* Takes over the reference to `result`. Returns whether the findings have changed. */
bool findings_merge(struct findings *findings, json_t *result, bool is_final);

/* Whether a factor, in decimal, or a verdict is there already: if not, it is news. */
bool findings_hold_factor(const struct findings *findings, const char *factor);
bool findings_hold_verdict(const struct findings *findings);

bool findings_hold_any_factor(const struct findings *findings);
