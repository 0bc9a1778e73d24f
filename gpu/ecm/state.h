/* state.h: what an ECM job holds, and its checkpoint. It is private to this folder.
 *
 * The curves go in *crops*: as many as fill the card go through stage 1 and stage 2 together. The
 * harvest of one crop runs on the host while the next is on the card. */
#pragma once

#include "gpu/checked/course.h"
#include "gpu/ecm/harvest.h"
#include "gpu/ecm/leftovers.h"
#include "gpu/ecm/stage2.h"

/* A crop of more than one curve has at most so many, and so many bytes in one residue of each. */
enum { CROP_MOST_CURVES = 1 << 16, CROP_MOST_BYTES = 6 << 20 };

/* For each curve, a checkpoint has at most so many residues: of a crop, and of a harvest. */
enum { CHECKPOINT_RESIDUES = EDWARDS_VALUES + HARVEST_VALUES };

struct ecm {
    struct course course;
    uint64_t wanted; /* curves; 0 until the first crop is sown */
    uint64_t done;   /* curves whose harvest is in */
    uint64_t b2;     /* 0 until stage 1 has been timed; B1 for no stage 2 */
    uint64_t fft_length;
    struct finds finds; /* the job ends with the first harvest that has any */

    /* The crop in hand, which has no sigmas if there is none. After stage 1 it has `curves`. */
    struct ecm_points crop;
    struct curve *curves;
    struct ecm_stage1 *stage1;
    struct ecm_stage2 *stage2;
    bool had_early_harvest;
    struct leftovers leftovers;

    struct harvest *harvest;
    struct task *reaper; /* which runs that */

    /* Measured on this device. */
    struct ecm_costs costs;
    char arithmetic[48];
    double checked_at;
    double retreat_ends;                   /* 0 while it plans for all of its limit */
    double stage1_seconds, stage2_seconds; /* for one curve; 0 until they are known */
    double stage2_spent, stage2_began;     /* seconds, and the fraction that they count from */
};

const struct workline *ecm_line(const struct ecm *job);
enum curve_family ecm_family(const struct ecm *job);

/* The curves that are through both stages. */
uint64_t ecm_curves_run(const struct ecm *job);

bool ecm_is_finished(const struct ecm *job);

/* Gives the crop its `curves`, as zeros. */
void ecm_make_curves(struct ecm *job);

/* What they have not verified is lost. */
void ecm_close_stages(struct ecm *job);

/* With its stages. */
void ecm_drop_crop(struct ecm *job);

/* Of verified work. */
struct snapshot *ecm_snapshot(const struct ecm *job);

/* The `accept` function for checkpoint_load. A harvest that it brings is not yet running. */
int ecm_restore(void *data, const struct snapshot *snapshot, struct error *err);
