/* The "import" request, which builds one job at a time in a scratch folder from what the client
 * sends. The daemon opens no path that a client names. */
#include "daemon/control/import.h"

#include <errno.h>
#include <fcntl.h>
#include <openssl/evp.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/store.h"
#include "gpu/tf/tf.h"
#include "protocol/foreign.h"
#include "protocol/proof.h"

#define UPLOAD_FILE "upload"

/* While `request` is set, a thread of the pool has all the rest. */
struct import {
    struct queue *queue;
    struct request *request;
    uint64_t id, abandoned_id; /* 0 if there is none */
    struct workline line;
    bool is_finished, has_proof, has_cert_start;
    uint64_t uploaded, residues; /* bytes of the file in hand; proof residues taken */

    int (*step)(struct import *import, int dir, json_t *fields, struct error *err);
    int rc;
    struct error err;
};

static int malformed(struct error *err)
{
    return error_set(err, ERROR_INPUT,
                     "a key of this import step is missing or does not fit the job");
}

static int append(int dir, const void *bytes, size_t size, bool is_first, struct error *err)
{
    int fd = openat(dir, UPLOAD_FILE,
                    O_WRONLY | O_CREAT | O_CLOEXEC | (is_first ? O_TRUNC : O_APPEND), 0640);
    if (fd < 0)
        return error_sys(err, errno, "create " UPLOAD_FILE);
    int rc = store_write_all(fd, bytes, size) < 0 ? error_sys(err, errno, "write " UPLOAD_FILE) : 0;
    close(fd);
    return rc;
}

static int receive(struct import *import, int dir, json_t *fields, struct error *err)
{
    const char *base64 = NULL;
    size_t length = 0;
    if (json_unpack(fields, "{ss%}", "base64", &base64, &length) < 0 || length < 4)
        return malformed(err);
    unsigned char *bytes = memory_new(length, 1);
    int size = EVP_DecodeBlock(bytes, (const unsigned char *)base64, (int)length) -
               (base64[length - 1] == '=') - (base64[length - 2] == '=');
    uint64_t limit =
        PROOF_HEADER_MAX + (PROOF_MAX_POWER + 1) * foreign_residue_size(import->line.exponent);

    int rc = 0;
    if (size <= 0)
        rc = malformed(err);
    else if (import->uploaded + size > limit)
        rc = error_set(err, ERROR_INPUT, "it is larger than any file of this job can be");
    else
        rc = append(dir, bytes, size, import->uploaded == 0, err);
    import->uploaded = rc == 0 ? import->uploaded + size : 0;
    free(bytes);
    return rc;
}

static int keep_upload(int dir, const char *name, struct error *err)
{
    int fd = openat(dir, UPLOAD_FILE, O_WRONLY | O_CLOEXEC), rc = 0;
    if (fd < 0 || fsync(fd) < 0 || renameat(dir, UPLOAD_FILE, dir, name) < 0 || fsync(dir) < 0)
        rc = error_sys(err, errno, "write %s", name);
    if (fd >= 0)
        close(fd);
    return rc;
}

static int take_proof(struct import *import, int dir, struct error *err)
{
    if (!import->is_finished || import->line.type != WORK_PRP || !import->uploaded)
        return malformed(err);
    import->has_proof = keep_upload(dir, WORK_PROOF_FILE, err) == 0;
    return import->has_proof ? 0 : -1;
}

static int take_cert_start(struct import *import, int dir, struct error *err)
{
    if (import->line.type != WORK_CERT ||
        import->uploaded != proof_residue_size(import->line.exponent))
        return error_set(err, ERROR_INPUT, "it does not have the size of a start value");
    import->has_cert_start = keep_upload(dir, WORK_CERT_START_FILE, err) == 0;
    return import->has_cert_start ? 0 : -1;
}

static int take_classes(const struct import *import, int dir, json_t *fields, struct error *err)
{
    int lo = 0, hi = 0, classes = 0, last = 0, count = 0;
    const char *factors = NULL;
    if (import->line.type != WORK_TF ||
        json_unpack(fields, "{si si si si ss si}", "bit_lo", &lo, "bit_hi", &hi, "classes",
                    &classes, "last_class", &last, "factors", &factors, "factor_count", &count) < 0)
        return malformed(err);
    struct tf_foreign_state state = {lo, hi, classes, last, factors, count};
    return tf_adopt(dir, &import->line, &state, err);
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
        return malformed(err);
    const struct work_kind *kind = work_kind_of(line->type);
    const struct work_adoption saved = {iteration, value, block, strtoull(res64, NULL, 16), errors};
    if (is_checkpoint && kind->adopt_checkpoint)
        return kind->adopt_checkpoint(dir, line, &saved, err);
    if (!is_checkpoint && kind->adopt_proof_residue)
        return kind->adopt_proof_residue(dir, line, &saved, err);
    return malformed(err);
}

static int take_residue(struct import *import, int dir, json_t *fields, bool is_checkpoint,
                        struct error *err)
{
    size_t size = foreign_residue_size(import->line.exponent);
    if (import->uploaded != size)
        return error_set(err, ERROR_INPUT, "it does not have the size of a residue");
    char *bytes = store_read(dir, UPLOAD_FILE, size, &size, err);
    if (!bytes)
        return -1;
    mpz_t value;
    mpz_init(value);
    mpz_import(value, size / 4, -1, 4, -1, 0, bytes);
    free(bytes);
    int rc = adopt(&import->line, dir, fields, is_checkpoint, value, err);
    mpz_clear(value);
    import->residues += rc == 0 && !is_checkpoint;
    return rc;
}

static int take(struct import *import, int dir, json_t *fields, struct error *err)
{
    const char *kind = "";
    json_unpack(fields, "{ss}", "as", &kind);
    int rc = 0;
    if (strcmp(kind, "proof") == 0)
        rc = take_proof(import, dir, err);
    else if (strcmp(kind, "cert-start") == 0)
        rc = take_cert_start(import, dir, err);
    else if (strcmp(kind, "classes") == 0)
        rc = take_classes(import, dir, fields, err);
    else if (strcmp(kind, "checkpoint") == 0 || strcmp(kind, "residue") == 0)
        rc = take_residue(import, dir, fields, strcmp(kind, "checkpoint") == 0, err);
    else
        rc = malformed(err);
    import->uploaded = 0;
    unlinkat(dir, UPLOAD_FILE, 0);
    return rc;
}

static void run_step(void *data)
{
    struct import *import = data;
    const struct state *state = import->queue->state;
    if (import->abandoned_id) {
        struct job_change removal = {import->abandoned_id, TRAY_SCRATCH, TRAY_SCRATCH};
        state_apply(state, &removal, &import->err); /* failing that, the next start-up does it */
        import->abandoned_id = 0;
    }
    int dir = state_open_scratch(state, import->id, &import->err);
    import->rc = dir < 0 ? -1 : 0;
    if (dir >= 0 && import->step)
        import->rc = import->step(import, dir, import->request->fields, &import->err);
    if (dir >= 0)
        close(dir);
}

static void on_step_done(void *data)
{
    struct import *import = data;
    struct request *request = import->request;
    import->request = NULL;
    if (import->rc < 0)
        request_fail(request, &import->err);
    else
        request_reply(request, json_pack("{sI}", "job", (json_int_t)import->id));
}

static int begin(struct import *import, struct request *request, struct error *err)
{
    const char *text = NULL;
    int is_finished = 0;
    struct workline line;
    if (json_unpack(request->fields, "{ss s?b}", "line", &text, "finished", &is_finished) < 0)
        return malformed(err);
    int rc = workline_parse(text, &line, err);
    if (rc <= 0)
        return rc < 0 ? -1 : malformed(err);
    if (!is_finished && queue_check(import->queue, &line, err) < 0)
        return -1;
    *import = (struct import){.queue = import->queue,
                              .id = queue_take_id(import->queue),
                              .abandoned_id = import->id,
                              .line = line,
                              .is_finished = is_finished};
    return 0;
}

static int check_results(const struct import *import, const json_t *results, json_int_t accepted,
                         struct error *err)
{
    size_t count = json_array_size(results);
    if (!count || (size_t)accepted > count)
        return malformed(err);
    for (size_t i = 0; i < count; i++) {
        struct workline job;
        if (foreign_result_job(json_array_get(results, i), &job, err) < 0 ||
            job.exponent != import->line.exponent)
            return malformed(err);
    }
    return 0;
}

static int end(struct import *import, struct request *request, struct error *err)
{
    json_t *results = NULL;
    json_int_t accepted = 0;
    int keep_open = 0;
    if (json_unpack(request->fields, "{s?o s?I s?b}", "results", &results, "accepted", &accepted,
                    "keep_open", &keep_open) < 0)
        return malformed(err);
    if ((import->is_finished ? check_results(import, results, accepted, err)
                             : queue_check(import->queue, &import->line, err)) < 0)
        return -1;

    struct job *job = job_new(&import->line);
    job->id = import->id;
    if (import->is_finished) {
        job->results = json_incref(results);
        job->accepted = (size_t)accepted;
        job->has_proof = import->has_proof;
        job->notes = json_pack("{sb}", "keep_open", keep_open);
        job->finished = time(NULL);
    } else {
        job->held = job->line.type == WORK_CERT && !import->has_cert_start;
        job->imported = import->residues * proof_residue_size(job->line.exponent);
    }
    import->id = 0;
    request->reply = json_pack("{sI ss}", "job", (json_int_t)job->id, "work",
                               workline_describe(&job->line).chars);
    queue_add(import->queue, &job, 1, request_conclude, request);
    return 0;
}

static int start_step(struct import *import, struct request *request, struct error *err)
{
    const char *step = "";
    json_int_t id = 0;
    json_unpack(request->fields, "{ss s?I}", "step", &step, "job", &id);
    bool begins = strcmp(step, "begin") == 0;
    if (import->request || (!begins && (!id || (uint64_t)id != import->id)))
        return error_set(err, ERROR_SYSTEM, "another import is under way; run one at a time");
    if (strcmp(step, "end") == 0)
        return end(import, request, err);

    if (strcmp(step, "data") == 0)
        import->step = receive;
    else if (strcmp(step, "take") == 0)
        import->step = take;
    else if (!begins)
        return malformed(err);
    else if (begin(import, request, err) < 0)
        return -1;
    import->request = request;
    loop_offload(import->queue->loop, run_step, on_step_done, import);
    return 0;
}

static void request_import(struct request *request)
{
    struct error err;
    if (start_step(request->context, request, &err) < 0)
        request_fail(request, &err);
}

void import_serve(struct server *server, struct queue *queue)
{
    static struct import import;
    import.queue = queue;
    server_register(server, "import",
                    " step job line finished base64 as iteration block res64 errors bit_lo bit_hi "
                    "classes last_class factors factor_count results accepted keep_open ",
                    request_import, &import);
}
