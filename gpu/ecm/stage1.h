/* stage1.h: stage 1 of ECM, which multiplies the point of each of some curves by lcm(1, ..., B1).
 *
 * It goes in legs of some seconds, each from one bound to a higher one and with a table of its own.
 * So all that lasts is a bound and the points there, from which any device can go on. A fault puts
 * a point off its curve for good, and is found when the points are next read. */
#pragma once

#include "gpu/ecm/family.h"
#include "gpu/ecm/need.h"

#define ECM_MAX_B1 1000000000000ull

/* Verified work, on the host. */
struct ecm_points {
    struct sigmas sigmas;
    uint64_t reached; /* the points have been multiplied up to this bound */
    mpz_t *values;    /* as in edwards.h; NULL until the curves are set up */
};

void ecm_points_clear(struct ecm_points *points);

/* What one curve takes. */
struct need ecm_stage1_least(void);

/* Opens the guard's ring as stage 1 wants it, unless it is open: for so many curves or more, if so
 * many bytes hold them. */
int ecm_stage1_open_ring(struct guard *guard, enum curve_family family, size_t curves,
                         uint64_t memory, struct error *err);
void ecm_stage1_close_ring(struct guard *guard);

/* The most curves that so many bytes of that ring have room for; at least 1. */
size_t ecm_stage1_room(const struct ring *ring, uint64_t memory);

struct ecm_stage1;

/* On that ring. The guard and the points outlast the stage. A checkpoint is wanted every `period`
 * seconds, so no leg is to take longer. */
struct ecm_stage1 *ecm_stage1_new(struct guard *guard, struct ecm_points *points, uint64_t b1,
                                  uint64_t memory, double period);

/* Works for about so long, or until the ring is replaced, as the next may have less room. Returns 1
 * once the points have reached B1, else 0 or -1. */
int ecm_stage1_advance(struct ecm_stage1 *stage1, double seconds, struct error *err);

/* Verifies the legs that are complete, and puts them in the points. */
int ecm_stage1_check(struct ecm_stage1 *stage1, struct error *err);

/* The share of the stage that is behind it, unverified work included. */
double ecm_stage1_fraction(const struct ecm_stage1 *stage1);

/* The card's seconds for all of the stage on one curve, as measured so far; 0 at first. */
double ecm_stage1_seconds(const struct ecm_stage1 *stage1);

/* The time that its calls have taken since the first leg, which is no guide to their speed. */
double ecm_stage1_seconds_timed(const struct ecm_stage1 *stage1);

/* It leaves the ring open. NULL does nothing. */
void ecm_stage1_free(struct ecm_stage1 *stage1);
