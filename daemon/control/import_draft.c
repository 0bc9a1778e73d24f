#include "daemon/control/import_draft.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/field.h"
#include "base/store.h"
#include "daemon/control/import_receipts.h"
#include "gpu/tf/tf.h"
#include "protocol/chunk.h"
#include "protocol/foreign.h"
#include "protocol/parcel.h"
#include "protocol/proof.h"

#define UPLOAD_FILE "upload"

int draft_malformed(struct error *err)
{
    return error_set(err, ERROR_INPUT,
                     "a key of this import step is missing or does not fit the job");
}

static int append(int dir, const void *bytes, size_t size, bool is_first, struct error *err)
{
    int fd = store_open_file(dir, UPLOAD_FILE, O_WRONLY | (is_first ? O_TRUNC : O_APPEND));
    if (fd < 0)
        return error_sys(err, errno, "create " UPLOAD_FILE);
    int rc = 0;
    if (store_write_all(fd, bytes, size) < 0)
        rc = error_sys(err, errno, "write " UPLOAD_FILE);
    close(fd);
    return rc;
}

/* It is a checkpoint or a proof. */
static uint64_t largest_file(const struct workline *line)
{
    return MAX(job_space(line, 0), (PROOF_MAX_POWER + 2) * foreign_residue_size(line->exponent));
}

static int receive(struct draft *draft, int dir, json_t *fields, struct error *err)
{
    size_t size = 0;
    void *bytes = chunk_unpack(fields, &size);
    int rc = 0;
    if (!bytes)
        rc = draft_malformed(err);
    else if (draft->uploaded + size > largest_file(&draft->line))
        rc = error_set(err, ERROR_INPUT, "it is larger than any file of this job can be");
    else
        rc = append(dir, bytes, size, draft->uploaded == 0, err);
    draft->uploaded = rc == 0 ? draft->uploaded + size : 0;
    free(bytes);
    return rc;
}

static int keep_upload(int dir, const char *path, struct error *err)
{
    int parent = parcel_open_parent(dir, path, err);
    if (parent < 0)
        return -1;
    int rc = store_rename_durably(dir, UPLOAD_FILE, parent, basename(path), err);
    close(parent);
    return rc;
}

static int take_proof(struct draft *draft, int dir, const char *waiting_md5, struct error *err)
{
    if (!draft->is_finished || !work_kind_of(draft->line.type)->makes_proof)
        return draft_malformed(err);
    int rc = 0;
    if (waiting_md5)
        rc = import_receipts_lend_proof(draft->state, waiting_md5, dir, WORK_PROOF_FILE, err);
    else if (draft->uploaded)
        rc = keep_upload(dir, WORK_PROOF_FILE, err);
    else
        rc = draft_malformed(err);
    draft->has_proof = rc == 0;
    return rc;
}

static int take_cert_start(struct draft *draft, int dir, struct error *err)
{
    if (!work_kind_of(draft->line.type)->needs_start_value ||
        draft->uploaded != proof_residue_size(draft->line.exponent))
        return error_set(err, ERROR_INPUT, "it does not have the size of a start value");
    if (keep_upload(dir, WORK_CERT_START_FILE, err) < 0)
        return -1;
    draft->has_cert_start = true;
    return 0;
}

/* The node that exported them has reported none, so they must outlast a removal here. */
static void note_saved_curves(struct draft *draft, int dir)
{
    struct result saved[WORK_MAX_RESULTS];
    if (kind_of(draft->line.type)->is_random && work_saved_results(dir, &draft->line, saved) > 0)
        draft->found = saved[0];
}

/* The kind of work checks the file when the job starts, as it does any of its own. */
static int take_exported(struct draft *draft, int dir, json_t *fields, struct error *err)
{
    const char *path = field_text(fields, "path");
    struct workline line;
    if (draft->is_finished || !draft->uploaded || !parcel_carries(path) ||
        workline_parse(field_text(fields, "line"), &line, err) <= 0)
        return draft_malformed(err);
    if (!workline_is_copy(&line, &draft->line))
        return error_set(err, ERROR_INPUT,
                         "the queue has this work under another line; remove that job, and import "
                         "again");
    if (strcmp(path, WORK_CERT_START_FILE) == 0)
        return take_cert_start(draft, dir, err);
    if (keep_upload(dir, path, err) < 0)
        return -1;
    if (parcel_path_is_residue(path))
        draft->residues++;
    note_saved_curves(draft, dir);
    return 0;
}

static int take_classes(struct draft *draft, int dir, json_t *fields, struct error *err)
{
    int lo = 0, hi = 0, classes = 0, last = 0, count = 0;
    const char *factors = NULL;
    if (draft->line.type != WORK_TF ||
        json_unpack(fields, "{si si si si ss si}", "bit_lo", &lo, "bit_hi", &hi, "classes",
                    &classes, "last_class", &last, "factors", &factors, "factor_count", &count) < 0)
        return draft_malformed(err);
    struct tf_foreign_state state = {lo, hi, classes, last, factors, count};
    if (tf_adopt(dir, &draft->line, &state, err) < 0)
        return -1;
    draft->found = (struct result){WORK_TF, .bit_lo = lo, .bit_hi = hi};
    snprintf(draft->found.factors, sizeof draft->found.factors, "%s", factors);
    return 0;
}

static int adopt(const struct workline *line, int dir, json_t *fields, bool is_checkpoint,
                 const mpz_t value, struct error *err)
{
    json_int_t iteration = 0, block = 0;
    const char *res64 = "";
    int errors = 0;
    if (json_unpack(fields, "{sI s?I s?s s?i}", "iteration", &iteration, "block", &block, "res64",
                    &res64, "errors", &errors) < 0 ||
        iteration <= 0 || (uint64_t)iteration >= line->exponent)
        return draft_malformed(err);
    const struct work_kind *kind = work_kind_of(line->type);
    const struct work_adoption saved = {iteration, value, block, strtoull(res64, NULL, 16), errors};
    if (is_checkpoint && kind->adopt_checkpoint)
        return kind->adopt_checkpoint(dir, line, &saved, err);
    if (!is_checkpoint && kind->adopt_proof_residue)
        return kind->adopt_proof_residue(dir, line, &saved, err);
    return draft_malformed(err);
}

static int take_residue(struct draft *draft, int dir, json_t *fields, bool is_checkpoint,
                        struct error *err)
{
    size_t size = foreign_residue_size(draft->line.exponent);
    if (draft->uploaded != size)
        return error_set(err, ERROR_INPUT, "it does not have the size of a residue");
    char *bytes = store_read(dir, UPLOAD_FILE, size, &size, err);
    if (!bytes)
        return -1;
    mpz_t value;
    mpz_init(value);
    mpz_import(value, size / 4, -1, 4, -1, 0, bytes);
    free(bytes);
    int rc = adopt(&draft->line, dir, fields, is_checkpoint, value, err);
    mpz_clear(value);
    if (rc == 0 && !is_checkpoint)
        draft->residues++;
    return rc;
}

static int take(struct draft *draft, int dir, json_t *fields, struct error *err)
{
    int rc = 0;
    if (field_is(fields, "as", "proof"))
        rc = take_proof(draft, dir, NULL, err);
    else if (field_is(fields, "as", "waiting-proof"))
        rc = take_proof(draft, dir, field_text(fields, "md5"), err);
    else if (field_is(fields, "as", "cert-start"))
        rc = take_cert_start(draft, dir, err);
    else if (field_is(fields, "as", "exported"))
        rc = take_exported(draft, dir, fields, err);
    else if (field_is(fields, "as", "classes"))
        rc = take_classes(draft, dir, fields, err);
    else if (field_is(fields, "as", "checkpoint"))
        rc = take_residue(draft, dir, fields, true, err);
    else if (field_is(fields, "as", "residue"))
        rc = take_residue(draft, dir, fields, false, err);
    else
        rc = draft_malformed(err);
    draft->uploaded = 0;
    unlinkat(dir, UPLOAD_FILE, 0);
    return rc;
}

static int leave_proof(struct draft *draft, int dir, json_t *fields, struct error *err)
{
    if (take_proof(draft, dir, NULL, err) < 0)
        return -1;
    draft->has_proof = false;
    draft->uploaded = 0;
    return import_receipts_keep_proof(draft->state, field_text(fields, "md5"), dir, WORK_PROOF_FILE,
                                      err);
}

static int in_folder(struct draft *draft, json_t *fields,
                     int (*step)(struct draft *draft, int dir, json_t *fields, struct error *err),
                     struct error *err)
{
    int dir = state_open_scratch(draft->state, draft->id, err);
    if (dir < 0)
        return -1;
    int rc = step(draft, dir, fields, err);
    close(dir);
    return rc;
}

int draft_receive(struct draft *draft, json_t *fields, struct error *err)
{
    return in_folder(draft, fields, receive, err);
}

int draft_take(struct draft *draft, json_t *fields, struct error *err)
{
    return in_folder(draft, fields, take, err);
}

int draft_leave_proof(struct draft *draft, json_t *fields, struct error *err)
{
    return in_folder(draft, fields, leave_proof, err);
}

void draft_discard(const struct state *state, uint64_t id)
{
    struct job_change removal = {id, TRAY_SCRATCH, TRAY_SCRATCH};
    state_apply(state, &removal, &(struct error){0});
}
