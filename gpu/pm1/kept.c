/* The product of stage 2 is kept with stage 1. So the last GCD of a later job finds all that a
 * fresh run would, whatever factors either line lists as known, and its result may claim as much.
 */
#include "gpu/pm1/kept.h"

#include <inttypes.h>

#include "base/log.h"

static void tell_new_part(const struct shelf_label *kept, const struct bounds *bounds)
{
    const char *source = kept->is_imported ? "an import" : "an earlier run";
    if (bounds->kept_b2)
        log_info("M%" PRIu64 ": B1 = %" PRIu64 " and B2 = %" PRIu64
                 " are kept from %s; only stage 2 above that is new",
                 kept->exponent, kept->b1, kept->b2, source);
    else
        log_info("M%" PRIu64 ": stage 1 to B1 = %" PRIu64 " is kept from %s%s", kept->exponent,
                 kept->b1, source, bounds->b1 > kept->b1 ? "; only the rest of it is new" : "");
}

static int build_on(struct pm1 *job, const struct shelf_label *kept, struct bounds *bounds,
                    struct error *err)
{
    struct shelf *shelf = job->course.setup.shelf;
    struct bounds shorter = *bounds;
    if (!bounds_build_on(&shorter, kept, pm1_line(job), &job->costs)) {
        log_info("M%" PRIu64 ": stage 1 to B1 = %" PRIu64
                 " is kept, but this run starts afresh, as %s",
                 kept->exponent, kept->b1,
                 kept->b1 >= bounds->b1 ? "it goes no higher" : "that is quicker");
        return 0;
    }
    if (shelf_read(shelf, kept, job->chain.verified.value, job->stage2.product, err) < 0)
        return -1;
    if (!shorter.kept_b2)
        mpz_set_ui(job->stage2.product, 1);
    *bounds = shorter;
    tell_new_part(kept, bounds);
    return 0;
}

static int take(struct pm1 *job, struct bounds *bounds, struct error *err)
{
    struct shelf_label kept;
    int found = shelf_find(job->course.setup.shelf, pm1_line(job)->exponent, &kept, err);
    if (found <= 0)
        return found;
    if (build_on(job, &kept, bounds, err) < 0)
        return -1;
    bounds->tried_b1 = kept.b1;
    bounds->tried_b2 = kept.b2;
    return 0;
}

void kept_take(struct pm1 *job, struct bounds *bounds)
{
    struct error err;
    if (job->course.setup.shelf && take(job, bounds, &err) < 0)
        log_warning("M%" PRIu64 ": no kept stage 1 can be read (%s); P-1 starts afresh",
                    pm1_line(job)->exponent, err.text);
}

/* A stage 1 that began afresh checks a kept one of the same B1, and takes its place if they differ.
 */
static int remove_if_different(const struct pm1 *job, struct error *err)
{
    struct shelf *shelf = job->course.setup.shelf;
    struct shelf_label kept;
    int found = shelf_find(shelf, pm1_line(job)->exponent, &kept, err);
    if (found <= 0 || kept.b1 != job->bounds.b1)
        return found;
    mpz_t y, product;
    mpz_inits(y, product, NULL);
    int rc = shelf_read(shelf, &kept, y, product, err);
    if (rc == 0 && mpz_cmp(y, job->chain.verified.value) != 0) {
        log_warning("M%" PRIu64 ": the kept stage 1 differs from this run's, which replaces it; "
                    "it was wrong, or an import with another base",
                    kept.exponent);
        rc = shelf_remove(shelf, &kept, err);
    }
    mpz_clears(y, product, NULL);
    return rc;
}

/* Both stages end with a try, and the user need hear of only one. */
static void tell_not_kept(struct pm1 *job, const struct shelf_label *label, const struct error *err)
{
    if (job->is_left_off_shelf)
        return;
    job->is_left_off_shelf = true;
    const int stage = label->b2 > label->b1 ? 2 : 1;
    if (err->kind == ERROR_INPUT)
        log_info("M%" PRIu64 ": its stage %d is not kept: %s", label->exponent, stage, err->text);
    else
        log_warning("M%" PRIu64 ": its stage %d is not kept: %s", label->exponent, stage,
                    err->text);
}

void kept_leave(struct pm1 *job)
{
    const struct work_setup *setup = &job->course.setup;
    if (!setup->shelf || !setup->settings.shelf_budget)
        return;
    struct shelf_label label = {setup->line.exponent, job->bounds.b1, job->bounds.b1};
    if (!pm1_stage2_gap(job) && pm1_stage2_covered(job))
        label.b2 = pm1_stage2_covered(job);

    struct error err;
    if (!job->bounds.kept_b1 && remove_if_different(job, &err) < 0)
        log_warning("M%" PRIu64 ": the kept stage 1 cannot be checked: %s", label.exponent,
                    err.text);
    if (shelf_put(setup->shelf, &label, job->chain.verified.value, job->stage2.product,
                  setup->settings.shelf_budget, &err) < 0)
        tell_not_kept(job, &label, &err);
}
