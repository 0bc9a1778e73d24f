#include "gpu/ecm/allowance.h"

#include <inttypes.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "gpu/ecm/stage2_plan.h"

/* A job can run for weeks, and whoever took the memory may soon be gone. */
static const double retreat_seconds = 3600;

static uint64_t limit_of(const struct ecm *job)
{
    const struct course *course = &job->course;
    if (course->guard.ring)
        return work_usable_memory(&course->setup, course->guard.ring);
    return work_memory_on(&course->setup, course->guard.device);
}

uint64_t allowance_memory(const struct ecm *job)
{
    return job->costs.memory ? job->costs.memory : limit_of(job);
}

/* A line that gives no B2 asks for none, but the curves of one result share theirs. */
static bool may_forgo_stage2(const struct ecm *job)
{
    if (ecm_line(job)->b2 > 0 || ecm_curves_run(job) > 0)
        return false;
    return !job->curves || job->curves[0].covered == ecm_line(job)->b1;
}

/* The stage that decides the need. No hours go into a stage 1 whose stage 2 cannot follow. */
static int deciding_stage(const struct ecm *job)
{
    const struct workline *line = ecm_line(job);
    if (job->stage2)
        return 2;
    const uint64_t b2 = job->b2 ? job->b2 : line->b2;
    return b2 > line->b1 && !may_forgo_stage2(job) ? 2 : 1;
}

static uint64_t least_bytes(const struct ecm *job, int stage)
{
    const struct guard *guard = &job->course.guard;
    const uint64_t register_size =
        guard->ring ? ring_register_size(guard->ring) : need_nominal_register(guard->exponent);
    return need_bytes(stage == 1 ? ecm_stage1_least() : ecm_plan_least(), register_size, 1);
}

/* Puts the need before the error's text, which names the obstacle. Sizes are shown rounded, and a
 * limit of the size that is shown must be enough. */
static void name_need(const struct ecm *job, struct error *err)
{
    const int stage = deciding_stage(job);
    error_context(err, "stage %d of ECM needs about %s for one curve", stage,
                  text_size(1.05 * (double)least_bytes(job, stage)).chars);
}

int allowance_check(const struct ecm *job, struct error *err)
{
    /* No register is under a quarter of the nominal size, nor one on a device under half. */
    const struct guard *guard = &job->course.guard;
    uint64_t least = least_bytes(job, deciding_stage(job));
    if (!guard->ring)
        least /= guard->device ? 2 : 4;
    if (least <= limit_of(job))
        return 0;
    return error_set(err, ERROR_MEMORY, "the device and the setting `memory` allow %s",
                     text_size((double)limit_of(job)).chars);
}

static bool plan_for_less(struct ecm *job, struct error *err)
{
    const struct guard *guard = &job->course.guard;
    const uint64_t had = guard->ring ? ring_room_found(guard->ring) : 0;
    if (had == 0)
        return false;
    const uint64_t least = least_bytes(job, job->stage2 ? 2 : 1);
    if (allowance_memory(job) <= least) {
        error_set(err, ERROR_MEMORY, "the device has room for only about %s",
                  text_size((double)had).chars);
        return false;
    }
    job->costs.memory = MAX(guard_less_memory(guard, allowance_memory(job), had), least);
    job->retreat_ends = clock_seconds() + retreat_seconds;
    return true;
}

bool allowance_retreat(struct ecm *job, struct error *err)
{
    if (plan_for_less(job, err))
        return true;
    name_need(job, err);
    if (!job->stage2 || !may_forgo_stage2(job))
        return false;
    log_warning("M%" PRIu64 ": %s; its curves get stage 1 alone", ecm_line(job)->exponent,
                err->text);
    job->b2 = ecm_line(job)->b1;
    return true;
}

void allowance_review(struct ecm *job)
{
    if (job->retreat_ends == 0 || clock_seconds() < job->retreat_ends)
        return;
    job->retreat_ends = 0;
    job->costs = (struct ecm_costs){0};
    ecm_stage1_close_ring(&job->course.guard);
}
