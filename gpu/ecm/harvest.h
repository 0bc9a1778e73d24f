/* harvest.h: from curves that have been through both stages to new, verified factors, by one GCD
 * for all of them. It shares nothing with its job, so that it can run as a task. */
#pragma once

#include "gpu/ecm/family.h"
#include "gpu/kind/kind.h"

/* What a harvest keeps of a curve. Value v of curve i is number v count + i. */
enum { HARVEST_Z, HARVEST_PRODUCT, HARVEST_COVERED, HARVEST_VALUES };

/* A curve, and the factors that it is credited with. */
struct find {
    uint64_t sigma;
    uint64_t covered; /* its B2 */
    unsigned stage;
    char factors[RESULT_FACTORS_MAX];
};

struct finds {
    struct find at[WORK_MAX_RESULTS];
    size_t count;
};

struct harvest {
    struct workline line;
    struct sigmas sigmas;
    bool is_early;      /* of stage 1 alone, while the curves are in a long stage 2 */
    mpz_t *values;      /* harvest_run only reads them */
    struct finds finds; /* each factor is in one of them */
};

/* Its values are zeros. */
struct harvest *harvest_new(const struct workline *line, const struct sigmas *sigmas);

/* Takes those of curve i. */
void harvest_take(struct harvest *harvest, size_t i, struct curve *curve);

/* Copies what stage 1 left of all of them. */
void harvest_take_early(struct harvest *harvest, const struct curve *curves);

void harvest_run(void *harvest);
void harvest_free(void *harvest);
