/* stage2_plan.h: the sizes of stage 2, and what it costs.
 *
 * With a stride D, every prime above D / 2 is m D + j or m D - j, for a j below D / 2 that is prime
 * to D. The j Q are the babies, and the m D Q the giants. A pass takes all the babies and a stretch
 * of the giants, on several curves at once. */
#pragma once

#include "gpu/ecm/stage2.h"

/* Beside its lists, a pass has at most so many registers for each curve. */
enum { PASS_SMALL_ENTRIES = 25 };

/* The parts of a pass, in order. Only a block is repeated. */
enum pass_part { PART_POINTS, PART_TREE, PART_BLOCK, PART_VALUES, PART_AUDIT, PARTS };

struct ecm_plan {
    uint64_t stride; /* a multiple of 6 */
    size_t degree;   /* the babies, and one more point for a check */
    size_t side;     /* the entries of each of the progressions 6 i + 1 and 6 i - 1 */
    size_t block;    /* the giants that are taken at a time: a multiple of 6, up to `degree` */
    size_t blocks;   /* of a pass */
    size_t sets;     /* the curves of a pass */
    unsigned terms;  /* for ring_options */

    double part_seconds[PARTS];
    double seconds; /* for all curves and passes */
};

/* What a ring that is open allows. */
struct plan_limits {
    uint64_t register_size;
    size_t largest_batch, full_batch;
    unsigned terms;
};

/* The quickest way to cover (from, to] that fits the memory, or else the smallest. Without
 * `limits`, it allows for the longer registers that its terms will need. */
struct ecm_plan ecm_plan_choose(const struct ecm_costs *costs, const struct plan_limits *limits,
                                size_t count, uint64_t from, uint64_t to);

/* What the smallest takes, which is one curve at a time. */
struct need ecm_plan_least(void);

/* The sizes alone, with the largest block, for a stride from 42 up. */
struct ecm_plan ecm_plan_of(uint64_t stride, size_t blocks, size_t sets);

bool ecm_plan_is_baby(const struct ecm_plan *plan, uint64_t j);

/* The m of the first giant of a pass that goes on from there, and what that pass has covered. */
uint64_t ecm_plan_first_giant(const struct ecm_plan *plan, uint64_t covered);
uint64_t ecm_plan_reach(const struct ecm_plan *plan, uint64_t covered);

/* The most points that a pass holds: the two sides and 6 Q, and later two blocks. */
size_t ecm_plan_points(const struct ecm_plan *plan);

/* The time of a pass's first steps, one for each part and block, or with SIZE_MAX of all. */
double ecm_plan_seconds_before(const struct ecm_plan *plan, size_t step);
enum pass_part ecm_plan_part_at(const struct ecm_plan *plan, size_t step);
