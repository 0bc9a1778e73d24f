/* A checkpoint's first number holds the values of the crop, its second those of the harvest and its
 * third those of the leftovers, end to end. */
#include "gpu/ecm/state.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/field.h"
#include "base/memory.h"
#include "gpu/number/numbers.h"
#include "protocol/divisor.h"

enum { CROP_NUMBER, HARVEST_NUMBER, LEFTOVERS_NUMBER };
enum { CURVE_RESIDUES = 5, CURVE_VALUES = CURVE_RESIDUES + 1 };

const struct workline *ecm_line(const struct ecm *job)
{
    return &job->course.setup.line;
}

enum curve_family ecm_family(const struct ecm *job)
{
    return ecm_line(job)->sigma ? CURVE_SUYAMA : CURVE_ATKIN_MORAIN;
}

uint64_t ecm_curves_run(const struct ecm *job)
{
    if (!job->harvest || job->harvest->is_early)
        return job->done;
    return job->done + job->harvest->sigmas.count;
}

bool ecm_is_finished(const struct ecm *job)
{
    return job->finds.count > 0 || (job->wanted > 0 && job->done == job->wanted);
}

static mpz_ptr curve_residue(struct curve *curve, size_t v)
{
    mpz_ptr all[CURVE_RESIDUES] = {curve->a24, curve->c24, curve->x, curve->z, curve->product};
    return all[v];
}

void ecm_make_curves(struct ecm *job)
{
    job->curves = memory_new(job->crop.sigmas.count, sizeof *job->curves);
    for (size_t i = 0; i < job->crop.sigmas.count; i++)
        for (size_t v = 0; v < CURVE_RESIDUES; v++)
            mpz_init(curve_residue(&job->curves[i], v));
}

void ecm_close_stages(struct ecm *job)
{
    ecm_stage1_free(job->stage1);
    ecm_stage2_close(job->stage2);
    job->stage1 = NULL;
    job->stage2 = NULL;
}

void ecm_drop_crop(struct ecm *job)
{
    ecm_close_stages(job);
    for (size_t i = 0; job->curves && i < job->crop.sigmas.count; i++)
        for (size_t v = 0; v < CURVE_RESIDUES; v++)
            mpz_clear(curve_residue(&job->curves[i], v));
    free(job->curves);
    job->curves = NULL;
    ecm_points_clear(&job->crop);
    job->crop.sigmas = (struct sigmas){0};
    job->had_early_harvest = false;
}

/* The limbs that a value takes. */
static size_t stride_of(const struct ecm *job)
{
    return howmany(MAX(ecm_line(job)->exponent, 64), GMP_NUMB_BITS);
}

/* Values are packed from the last to the first, so that the number grows only once. */
static void pack(mpz_t packed, size_t stride, size_t place, const mpz_t value)
{
    const size_t size = MAX(mpz_size(packed), place * stride + mpz_size(value));
    const size_t filled = mpz_size(packed);
    mp_limb_t *limbs = mpz_limbs_modify(packed, (mp_size_t)size + 1);
    memset(limbs + filled, 0, (size - filled) * sizeof *limbs);
    if (mpz_sgn(value))
        memcpy(limbs + place * stride, mpz_limbs_read(value), mpz_size(value) * sizeof *limbs);
    mpz_limbs_finish(packed, (mp_size_t)size);
}

static void unpack(mpz_t value, const mpz_t packed, size_t stride, size_t place)
{
    const size_t first = MIN(place * stride, mpz_size(packed));
    const size_t size = MIN(stride, mpz_size(packed) - first);
    mpz_t view;
    mpz_set(value, mpz_roinit_n(view, mpz_limbs_read(packed) + first, (mp_size_t)size));
}

static void pack_all(mpz_t packed, size_t stride, size_t first, mpz_t *values, size_t count)
{
    while (count-- > 0)
        pack(packed, stride, first + count, values[count]);
}

static void pack_curves(mpz_t packed, const struct ecm *job)
{
    mpz_t covered;
    mpz_init(covered);
    for (size_t place = CURVE_VALUES * job->crop.sigmas.count; place-- > 0;) {
        struct curve *curve = &job->curves[place / CURVE_VALUES];
        const size_t v = place % CURVE_VALUES;
        mpz_set_ui(covered, curve->covered);
        pack(packed, stride_of(job), place, v < CURVE_RESIDUES ? curve_residue(curve, v) : covered);
    }
    mpz_clear(covered);
}

/* A sigma above 2^63 is stored as a negative number. */
static json_t *sigmas_to_json(const struct sigmas *sigmas)
{
    return json_pack("{sI sI}", "first", (json_int_t)sigmas->first, "count",
                     (json_int_t)sigmas->count);
}

static json_t *finds_to_json(const struct finds *finds)
{
    json_t *list = json_array();
    for (const struct find *find = finds->at; find < finds->at + finds->count; find++)
        json_array_append_new(list, json_pack("{sI sI si ss}", "sigma", (json_int_t)find->sigma,
                                              "covered", (json_int_t)find->covered, "stage",
                                              find->stage, "factors", find->factors));
    return list;
}

static void save_leftovers(struct snapshot *snapshot, const struct ecm *job)
{
    json_t *list = json_array();
    size_t place = 0;
    for (size_t i = 0; i < job->leftovers.count; i++) {
        const struct ecm_points *points = &job->leftovers.at[i];
        json_t *json = sigmas_to_json(&points->sigmas);
        json_object_set_new(json, "reached", json_integer((json_int_t)points->reached));
        json_array_append_new(list, json);
        const size_t count = EDWARDS_VALUES * points->sigmas.count;
        pack_all(snapshot->numbers[LEFTOVERS_NUMBER], stride_of(job), place, points->values, count);
        place += count;
    }
    json_object_set_new(snapshot->fields, "leftovers", list);
}

struct snapshot *ecm_snapshot(const struct ecm *job)
{
    const struct workline *line = ecm_line(job);
    struct snapshot *snapshot = snapshot_new(json_pack(
        "{ss sI sI sI sI sI sI sI so}", "kind", job->course.kind, "exponent",
        (json_int_t)line->exponent, "b1", (json_int_t)line->b1, "sigma", (json_int_t)line->sigma,
        "b2", (json_int_t)job->b2, "wanted", (json_int_t)job->wanted, "done", (json_int_t)job->done,
        "fft_length", (json_int_t)job->fft_length, "finds", finds_to_json(&job->finds)));
    json_t *fields = snapshot->fields;
    guard_save(&job->course.guard, fields);

    const struct ecm_points *crop = &job->crop;
    if (job->curves) {
        json_object_set_new(fields, "stage2", sigmas_to_json(&crop->sigmas));
        pack_curves(snapshot->numbers[CROP_NUMBER], job);
    } else if (crop->values) {
        json_object_set_new(fields, "stage1", sigmas_to_json(&crop->sigmas));
        json_object_set_new(fields, "reached", json_integer((json_int_t)crop->reached));
        pack_all(snapshot->numbers[CROP_NUMBER], stride_of(job), 0, crop->values,
                 EDWARDS_VALUES * crop->sigmas.count);
    }
    const struct harvest *harvest = job->harvest;
    if (harvest && !harvest->is_early) {
        json_object_set_new(fields, "harvest", sigmas_to_json(&harvest->sigmas));
        pack_all(snapshot->numbers[HARVEST_NUMBER], stride_of(job), 0, harvest->values,
                 HARVEST_VALUES * harvest->sigmas.count);
    }
    save_leftovers(snapshot, job);
    return snapshot;
}

static struct sigmas sigmas_from_json(const struct ecm *job, const json_t *json)
{
    return (struct sigmas){ecm_family(job), field_integer(json, "first"),
                           field_integer(json, "count")};
}

/* None if the field is absent. */
static struct sigmas sigmas_from(const struct ecm *job, const json_t *fields, const char *key)
{
    return sigmas_from_json(job, json_object_get(fields, key));
}

/* Their curves, or SIZE_MAX if any of them cannot be right. */
static size_t count_leftovers(const struct ecm *job, const json_t *list)
{
    size_t all = 0;
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *json = json_array_get(list, i);
        const size_t count = sigmas_from_json(job, json).count;
        const uint64_t reached = field_integer(json, "reached");
        if (count == 0 || count > CROP_MOST_CURVES || reached > ecm_line(job)->b1)
            return SIZE_MAX;
        all += count;
    }
    return all;
}

static bool read_finds(struct finds *finds, const json_t *list, uint64_t exponent)
{
    finds->count = json_array_size(list);
    if (finds->count > WORK_MAX_RESULTS)
        return false;
    for (size_t i = 0; i < finds->count; i++) {
        const json_t *json = json_array_get(list, i);
        struct find *find = &finds->at[i];
        *find = (struct find){field_integer(json, "sigma"), field_integer(json, "covered"),
                              field_integer(json, "stage")};
        snprintf(find->factors, sizeof find->factors, "%s", field_text(json, "factors"));
        if (!*find->factors || !factors_hold(find->factors, exponent))
            return false;
    }
    return true;
}

/* Each of the values, packed, is a residue or a bound. */
static bool holds_values(const struct ecm *job, const mpz_t packed, size_t count)
{
    const uint64_t bits = MAX(ecm_line(job)->exponent, 64), each = stride_of(job) * GMP_NUMB_BITS;
    if (mpz_size(packed) > count * stride_of(job))
        return false;
    for (size_t i = 0; i < count; i++)
        if (mpz_scan1(packed, i * each + bits) < (i + 1) * each)
            return false;
    return true;
}

static int check_snapshot(const struct ecm *job, const struct snapshot *snapshot, struct error *err)
{
    const struct workline *line = ecm_line(job);
    const json_t *fields = snapshot->fields;
    if (!field_is(fields, "kind", job->course.kind) ||
        (uint64_t)field_integer(fields, "exponent") != line->exponent ||
        (uint64_t)field_integer(fields, "b1") != line->b1 ||
        (uint64_t)field_integer(fields, "sigma") != line->sigma)
        return error_set(err, ERROR_DAMAGED, "it belongs to another job");

    const uint64_t wanted = field_integer(fields, "wanted"), done = field_integer(fields, "done");
    const size_t in_stage1 = sigmas_from(job, fields, "stage1").count;
    const size_t in_stage2 = sigmas_from(job, fields, "stage2").count;
    const size_t in_harvest = sigmas_from(job, fields, "harvest").count;
    const size_t left_over = count_leftovers(job, json_object_get(fields, "leftovers"));
    if (MAX(MAX(in_stage1, in_stage2), MAX(in_harvest, left_over)) > CROP_MOST_CURVES ||
        (in_stage1 && in_stage2) || done > wanted ||
        in_stage1 + in_stage2 + in_harvest + left_over > wanted - done ||
        (line->sigma && wanted > 1))
        return error_set(err, ERROR_DAMAGED, "its counts of curves do not add up");

    const uint64_t b2 = field_integer(fields, "b2"), reached = field_integer(fields, "reached");
    const bool needs_b2 = done + in_stage2 + in_harvest > 0;
    if (b2 > ECM_MAX_B2 || ((needs_b2 || b2) && b2 < line->b1) || reached > line->b1)
        return error_set(err, ERROR_DAMAGED, "its bounds are out of range");

    const size_t in_crop = EDWARDS_VALUES * in_stage1 + CURVE_VALUES * in_stage2;
    if (!holds_values(job, snapshot->numbers[CROP_NUMBER], in_crop) ||
        !holds_values(job, snapshot->numbers[HARVEST_NUMBER], HARVEST_VALUES * in_harvest) ||
        !holds_values(job, snapshot->numbers[LEFTOVERS_NUMBER], EDWARDS_VALUES * left_over))
        return error_set(err, ERROR_DAMAGED, "its residues are out of range");
    return 0;
}

static void unpack_all(mpz_t *values, size_t count, const mpz_t packed, size_t stride, size_t first)
{
    for (size_t i = 0; i < count; i++)
        unpack(values[i], packed, stride, first + i);
}

static void unpack_curves(struct ecm *job, const mpz_t packed)
{
    mpz_t covered;
    mpz_init(covered);
    ecm_make_curves(job);
    for (size_t i = 0; i < job->crop.sigmas.count; i++) {
        struct curve *curve = &job->curves[i];
        for (size_t v = 0; v < CURVE_RESIDUES; v++)
            unpack(curve_residue(curve, v), packed, stride_of(job), i * CURVE_VALUES + v);
        unpack(covered, packed, stride_of(job), i * CURVE_VALUES + CURVE_RESIDUES);
        curve->covered = MAX(mpz_get_ui(covered), ecm_line(job)->b1);
    }
    mpz_clear(covered);
}

static void restore_crop(struct ecm *job, const struct snapshot *snapshot)
{
    struct ecm_points *crop = &job->crop;
    crop->sigmas = sigmas_from(job, snapshot->fields, "stage2");
    if (crop->sigmas.count > 0) {
        unpack_curves(job, snapshot->numbers[CROP_NUMBER]);
        return;
    }
    crop->sigmas = sigmas_from(job, snapshot->fields, "stage1");
    const size_t count = EDWARDS_VALUES * crop->sigmas.count;
    if (count == 0)
        return;
    crop->reached = field_integer(snapshot->fields, "reached");
    crop->values = numbers_make(count);
    unpack_all(crop->values, count, snapshot->numbers[CROP_NUMBER], stride_of(job), 0);
}

static void restore_leftovers(struct ecm *job, const struct snapshot *snapshot)
{
    const json_t *list = json_object_get(snapshot->fields, "leftovers");
    size_t place = 0;
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *json = json_array_get(list, i);
        struct ecm_points points = {sigmas_from_json(job, json), field_integer(json, "reached")};
        const size_t count = EDWARDS_VALUES * points.sigmas.count;
        points.values = numbers_make(count);
        unpack_all(points.values, count, snapshot->numbers[LEFTOVERS_NUMBER], stride_of(job),
                   place);
        leftovers_add(&job->leftovers, points);
        place += count;
    }
}

int ecm_restore(void *data, const struct snapshot *snapshot, struct error *err)
{
    struct ecm *job = data;
    const json_t *fields = snapshot->fields;
    if (check_snapshot(job, snapshot, err) < 0)
        return -1;
    if (!read_finds(&job->finds, json_object_get(fields, "finds"), ecm_line(job)->exponent) ||
        job->finds.count > (uint64_t)field_integer(fields, "done")) {
        job->finds.count = 0;
        return error_set(err, ERROR_DAMAGED, "its factors cannot be right");
    }

    guard_load(&job->course.guard, fields);
    job->wanted = field_integer(fields, "wanted");
    job->done = field_integer(fields, "done");
    job->b2 = field_integer(fields, "b2");
    job->fft_length = field_integer(fields, "fft_length");
    restore_crop(job, snapshot);
    restore_leftovers(job, snapshot);
    const struct sigmas reaped = sigmas_from(job, fields, "harvest");
    if (reaped.count > 0) {
        job->harvest = harvest_new(ecm_line(job), &reaped);
        unpack_all(job->harvest->values, HARVEST_VALUES * reaped.count,
                   snapshot->numbers[HARVEST_NUMBER], stride_of(job), 0);
    }
    return 0;
}
