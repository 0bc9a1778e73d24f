/* The ECM job: crop after crop, each harvested on the host while the card has the next. */
#include "gpu/ecm/ecm.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/task.h"
#include "gpu/ecm/bounds.h"
#include "gpu/ecm/crop.h"
#include "gpu/ecm/progress.h"

/* A checkpoint has two generations, and a third while it is written. */
enum { CHECKPOINT_FILES = 3 };

/* Between two looks at a harvest that holds up the card. */
static const double harvest_poll_seconds = 0.002;

/* A factor of stage 1 does not wait for a stage 2 that is longer than this. */
static const double long_stage2_seconds = 600;

/* The residues of a larger number would not fit a checkpoint. */
enum { MAX_EXPONENT = 500000000 };

static int ecm_accepts(const struct workline *line, struct error *err)
{
    if (line->exponent > MAX_EXPONENT)
        return error_set(err, ERROR_INPUT, "exponent %" PRIu64 " is above ECM's limit of %d",
                         line->exponent, MAX_EXPONENT);
    if (line->b1 > ECM_MAX_B1)
        return error_set(err, ERROR_INPUT, "B1 = %" PRIu64 " is above the limit of %llu", line->b1,
                         ECM_MAX_B1);
    if (line->b2 > ECM_MAX_B2)
        return error_set(err, ERROR_INPUT, "stage 2 cannot go above %llu", ECM_MAX_B2);
    return 0;
}

/* On small numbers GMP is many times quicker than a CPU's kernels. */
static bool prefers_gmp(const struct work_setup *setup)
{
    const struct work_settings *settings = &setup->settings;
    if (settings->transform != TRANSFORM_AUTO || *settings->shape)
        return false;
    return setup->device && !setup->device->info.is_gpu &&
           setup->line.exponent < MIN_DEVICE_EXPONENT;
}

static struct ecm *new_job(const struct work_setup *setup)
{
    struct ecm *job = memory_new(1, sizeof *job);
    course_init(&job->course, setup, 0);
    job->course.checkpoint.name = "ecm";
    if (prefers_gmp(setup))
        job->course.guard.device = NULL;
    return job;
}

static void ecm_close(void *data)
{
    struct ecm *job = data;
    if (job->reaper)
        task_abandon(job->reaper, harvest_free);
    else if (job->harvest)
        harvest_free(job->harvest);
    ecm_drop_crop(job);
    leftovers_clear(&job->leftovers);
    course_close(&job->course);
    free(job);
}

static void *ecm_open(const struct work_setup *setup, struct error *err)
{
    struct ecm *job = new_job(setup);
    if (checkpoint_load(&job->course.checkpoint, ecm_restore, job, err) < 0) {
        ecm_close(job);
        return NULL;
    }
    job->course.saved_errors = job->course.guard.errors;
    course_begin(&job->course);
    job->checked_at = clock_seconds();
    if (job->harvest)
        job->reaper = task_start(harvest_run, job->harvest);
    return job;
}

static int save_durably(struct ecm *job, struct error *err)
{
    return course_save_durably(&job->course, ecm_snapshot(job), err);
}

static int start_harvest(struct ecm *job, struct error *err)
{
    job->harvest = harvest_new(ecm_line(job), &job->crop.sigmas);
    for (size_t i = 0; i < job->crop.sigmas.count; i++)
        harvest_take(job->harvest, i, &job->curves[i]);
    job->reaper = task_start(harvest_run, job->harvest);
    ecm_drop_crop(job);
    if (ecm_curves_run(job) < job->wanted)
        return 0;

    /* The card may go to another job now. */
    guard_close(&job->course.guard);
    return save_durably(job, err);
}

static bool wants_early_harvest(const struct ecm *job)
{
    if (!job->stage2 || job->had_early_harvest || job->reaper)
        return false;
    return job->stage2_seconds * (double)job->crop.sigmas.count > long_stage2_seconds;
}

static void start_early_harvest(struct ecm *job)
{
    job->harvest = harvest_new(ecm_line(job), &job->crop.sigmas);
    harvest_take_early(job->harvest, job->curves);
    job->reaper = task_start(harvest_run, job->harvest);
    job->had_early_harvest = true;
}

/* The curves of an early harvest have had no stage 2. They are counted only if its finds need them,
 * and the job then claims none. */
static void count_curves(struct ecm *job, const struct harvest *harvest)
{
    if (harvest->is_early && job->done >= harvest->finds.count)
        return;
    if (harvest->is_early)
        job->b2 = ecm_line(job)->b1;
    job->done += harvest->sigmas.count;
}

/* A count that has been given as a result must outlast a crash, so each is saved at once. */
static int collect_harvest(struct ecm *job, struct error *err)
{
    struct harvest *harvest = task_join(job->reaper);
    count_curves(job, harvest);
    job->finds = harvest->finds;
    job->reaper = NULL;
    job->harvest = NULL;
    harvest_free(harvest);
    if (ecm_is_finished(job)) {
        ecm_drop_crop(job);
        leftovers_clear(&job->leftovers);
        guard_close(&job->course.guard);
    }
    return save_durably(job, err);
}

/* Stage 1 is checked now and then even if nothing is stored, as a fault costs all since then. */
static int grow_crop(struct ecm *job, struct error *err)
{
    struct course *course = &job->course;
    const bool is_assignment = *ecm_line(job)->assignment_id;
    if (crop_sow(job, is_assignment, err) < 0)
        return -1;
    if (crop_advance(job, course_step_seconds(course), err) < 0)
        return -1;
    const bool wants_save = course_save_is_due(course);
    if (!wants_save && clock_seconds() < job->checked_at + course_period(course))
        return 0;
    if (crop_check(job, err) < 0)
        return -1;
    return wants_save ? course_save(course, ecm_snapshot(job), err) : 0;
}

static int take_step(struct ecm *job, struct error *err)
{
    if (job->reaper && task_is_done(job->reaper))
        return collect_harvest(job, err);
    if (ecm_is_finished(job) || (job->reaper && ecm_curves_run(job) == job->wanted))
        return 0;
    if (wants_early_harvest(job))
        start_early_harvest(job);
    if (!crop_is_ripe(job))
        return grow_crop(job, err);
    if (!job->reaper)
        return start_harvest(job, err);
    clock_sleep(harvest_poll_seconds);
    return 0;
}

/* A job that is refused memory will be tried again, and may have a whole stage 1 behind it. */
static void keep_verified_work(struct ecm *job, const struct error *failure)
{
    struct error ignored;
    if (failure->kind == ERROR_MEMORY && job->wanted > 0)
        save_durably(job, &ignored);
}

static enum work_state ecm_advance(void *data, struct error *err)
{
    struct ecm *job = data;
    if (take_step(job, err) < 0) {
        keep_verified_work(job, err);
        return WORK_FAILED;
    }
    if (ecm_is_finished(job))
        return WORK_DONE;
    return ecm_curves_run(job) == job->wanted ? WORK_WAITING : WORK_RUNNING;
}

/* Stage 1 needs a leg that is complete, to have points for stage 2. */
static int sample_stage1(struct ecm *job, double seconds, struct error *err)
{
    const int rc = crop_advance(job, fmin(1, seconds / 4), err);
    if (rc < 0)
        return -1;
    if (rc > 0 || ecm_stage1_seconds_timed(job->stage1) < seconds)
        return 0;
    if (crop_check(job, err) < 0)
        return -1;
    if (job->crop.values)
        crop_end_stage1(job);
    return 0;
}

static int sample_stage2(struct ecm *job, double seconds, struct error *err)
{
    if (crop_is_ripe(job))
        return 1;
    if (crop_advance(job, fmin(1, seconds / 4), err) < 0)
        return -1;
    return job->stage2_spent >= seconds;
}

/* One crop that fills the card. The stages share the time, and there is no harvest. */
static enum work_state ecm_sample(void *data, const struct work_sample *sample, struct error *err)
{
    struct ecm *job = data;
    const int stages = ecm_has_stage2(ecm_line(job)) ? 2 : 1;
    const double seconds = sample->seconds > 0 ? sample->seconds / stages : INFINITY;
    if (crop_sow(job, true, err) < 0)
        return WORK_FAILED;
    if (job->curves)
        return work_state_after(sample_stage2(job, seconds, err));
    return work_state_after(sample_stage1(job, seconds, err));
}

static int ecm_checkpoint(void *data, struct error *err)
{
    struct ecm *job = data;
    if (crop_check(job, err) < 0)
        return -1;
    return save_durably(job, err);
}

static struct result result_for(const struct ecm *job, uint64_t curves)
{
    const uint64_t b1 = ecm_line(job)->b1;
    return (struct result){
        .type = WORK_ECM,
        .fft_length = job->fft_length,
        .errors = job->course.guard.errors,
        .b1 = b1,
        .b2 = job->b2 > b1 ? job->b2 : 0,
        .family = ecm_family(job),
        .curves = curves,
    };
}

/* Stage 2 goes a little past B2. A factor from there needs the bound that its curve covered. */
static struct result result_of_find(const struct ecm *job, const struct find *find, uint64_t curves)
{
    struct result result = result_for(job, curves);
    result.sigma = find->sigma;
    result.stage = find->stage;
    memcpy(result.factors, find->factors, sizeof result.factors);
    if (find->stage == 2 && find->covered > result.b2) {
        result.average_b2 = curves > 1 ? result.b2 : 0;
        result.b2 = find->covered;
    }
    return result;
}

/* The first find answers for all the curves that the others do not. */
static size_t ecm_results(const void *data, struct result results[WORK_MAX_RESULTS])
{
    const struct ecm *job = data;
    const struct finds *finds = &job->finds;
    if (job->done == 0)
        return 0;
    if (finds->count == 0) {
        results[0] = result_for(job, job->done);
        return 1;
    }
    results[0] = result_of_find(job, &finds->at[0], job->done - (finds->count - 1));
    for (size_t i = 1; i < finds->count; i++)
        results[i] = result_of_find(job, &finds->at[i], 1);
    return finds->count;
}

static size_t ecm_saved_results(int dir, const struct workline *line,
                                struct result results[WORK_MAX_RESULTS])
{
    struct error ignored;
    struct ecm *job = new_job(&(struct work_setup){.line = *line, .dir = dir});
    struct snapshot *snapshot = snapshot_read(dir, job->course.checkpoint.name, &ignored);
    size_t count = 0;
    if (snapshot && ecm_restore(job, snapshot, &ignored) == 0)
        count = ecm_results(job, results);
    snapshot_free(snapshot);
    ecm_close(job);
    return count;
}

const struct work_kind ecm_kind = {
    .disk_residues = CHECKPOINT_FILES * CHECKPOINT_RESIDUES,
    .disk_bytes = (uint64_t)CHECKPOINT_FILES * CHECKPOINT_RESIDUES * CROP_MOST_BYTES,
    .most_assignments = COURSE_MOST_ASSIGNMENTS,
    .nominal_seconds = ecm_nominal_seconds,
    .nominal_seconds_on_cpu = ecm_nominal_seconds_on_cpu,
    .paced_as = WORK_ECM,
    .accepts = ecm_accepts,
    .saved_results = ecm_saved_results,
    .open = ecm_open,
    .advance = ecm_advance,
    .sample = ecm_sample,
    .checkpoint = ecm_checkpoint,
    .progress = ecm_progress,
    .results = ecm_results,
    .close = ecm_close,
};
