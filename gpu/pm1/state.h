/* state.h: what a P-1 job holds, and its checkpoint. It is private to this folder. */
#pragma once

#include "gpu/checked/course.h"
#include "gpu/pm1/bounds.h"
#include "gpu/pm1/stage2.h"

/* Checkpoints hold these numbers. */
enum phase { RIDING, STAGE1, STAGE2, LAST_GCD, FINISHED };

/* The part of stage 1 that is in hand: from one bound, or 0, to a higher one. */
struct leg {
    uint64_t from, to;
    struct ride *ride;   /* on the job's own chain, unless the leg is from 0 */
    struct task *making; /* its exponent; no chain may run while this is set */
};

struct pm1 {
    struct course course;
    struct costs costs;
    struct bounds bounds; /* b1 is 0 if P-1 is skipped */
    double chance;
    uint64_t fft_length;
    enum phase phase;
    bool is_before_test;
    bool is_left_off_shelf; /* and the log has said so */

    struct leg leg;
    mpz_t exponent;    /* of the leg */
    struct ride *ride; /* on the test */
    struct chain chain;
    struct stage2 stage2;
    double stage1_seconds, stage2_seconds; /* in all, as far as is known */

    struct task *gcd;
    double gcd_began;
    uint64_t covered; /* the B2 that the GCD answers for */
    char factors[RESULT_FACTORS_MAX];
};

const struct workline *pm1_line(const struct pm1 *job);
bool pm1_has_stage2(const struct pm1 *job);
uint64_t pm1_stage1_bits(const struct pm1 *job); /* of the leg; estimated while it is made */

/* The B2 that the verified product answers for, or 0. */
uint64_t pm1_stage2_covered(const struct pm1 *job);

/* Where stage 2 begins, if that leaves primes above B1 untried; otherwise 0. */
uint64_t pm1_stage2_gap(const struct pm1 *job);

/* Fails if the leg's ride has found no memory, after which nothing may be saved. */
int pm1_check_leg(const struct pm1 *job, struct error *err);

/* What both stages were expected to cost. */
double pm1_squarings(const struct pm1 *job);

/* Also puts stage 2 at the start of its range. */
void pm1_set_bounds(struct pm1 *job, const struct bounds *bounds);

int pm1_save(struct pm1 *job, struct error *err);
int pm1_save_durably(struct pm1 *job, struct error *err);

/* The `accept` function for course_open. */
int pm1_restore(void *data, const struct snapshot *snapshot, struct error *err);
