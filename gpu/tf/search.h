/* search.h: sieves and tests ranges on a device, one audited launch at a time.
 * Further launches stay queued between calls, so the device never waits for the caller. */
#pragma once

#include "gpu/tf/plan.h"

struct tf_search;

/* What one launch covered and found. */
struct tf_outcome {
    struct tf_cursor reached; /* its class is TF_CLASSES at the end of the range */
    uint64_t candidates;
    unsigned divisor_count;
    uint128_t divisors[TF_MAX_HITS]; /* verified, but not always prime */
};

/* It takes device memory only as ranges need it, and shortens its launches to stay within about
 * `memory` bytes. */
struct tf_search *tf_search_new(struct device *device, uint64_t memory);
void tf_search_free(struct tf_search *search);

/* Starts on a range, and drops what is left of the one before. */
int tf_search_begin(struct tf_search *search, const struct tf_range *range, struct tf_cursor from,
                    const struct tf_method *method, struct error *err);

/* Waits for the next launch. After a failure, only tf_search_begin can go on. */
int tf_search_next(struct tf_search *search, struct tf_outcome *outcome, struct error *err);
