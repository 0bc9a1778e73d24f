/* Results and proofs that the server has yet to see. The results of one assignment become one
 * finished job, so that they are reported in order and only the last one closes it. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/memory.h"
#include "base/store.h"
#include "ctl/import/import.h"
#include "protocol/primenet.h"

enum { RESULTS_FILE_MAX = 256 << 20, PROOF_CHUNK = 3 << 20 };

static void read_result(struct import *import, const char *where, const char *text, json_t *results)
{
    struct workline job;
    struct error err;
    json_t *result = json_loads(text, JSON_DISABLE_EOF_CHECK, NULL);
    if (!result)
        import_problem(import, "%s: the result is cut short or damaged", where);
    else if (foreign_result_job(result, &job, &err) < 0)
        import_problem(import, "%s: %s", where, err.text);
    else
        json_array_append(results, result);
    json_decref(result);
}

/* Returns how many results it passed over for being in mfaktc's old prose. */
static size_t read_results(struct import *import, const char *path, char *text, size_t size,
                           json_t *results)
{
    size_t in_prose = 0;
    /* A crash can leave zero bytes in a file, with good lines after them. */
    for (char *c = text; (c = memchr(c, '\0', size - (size_t)(c - text)));)
        *c = ' ';
    for (unsigned number = 1; text; number++) {
        const char *line = strsep(&text, "\n"), *object = strchr(line, '{');
        if (object)
            read_result(import, text_printf("%s:%u", path, number).chars, object, results);
        else
            in_prose += strstr(line, "factor for M") || strstr(line, "factors for M");
    }
    return in_prose;
}

json_t *import_read_results(struct import *import, const char *const *patterns, struct error *err)
{
    json_t *paths = import_find(import, ".", patterns, err), *results = paths ? json_array() : NULL;
    size_t in_prose = 0;
    for (size_t i = 0; i < json_array_size(paths) && results; i++) {
        const char *path = json_string_value(json_array_get(paths, i));
        size_t size = 0;
        char *text = store_read(import->dir, path, RESULTS_FILE_MAX, &size, err);
        if (text) {
            in_prose += read_results(import, path, text, size, results);
        } else {
            json_decref(results);
            results = NULL;
        }
        free(text);
    }
    json_decref(paths);
    if (results && in_prose > json_array_size(results))
        import_problem(import,
                       "some results are in mfaktc's old format, which is not JSON; any not "
                       "yet sent go to PrimeNet's manual results page");
    return results;
}

/* Adds the result to a set, and returns whether it was new there. */
static bool enter(json_t *set, const json_t *result)
{
    char *key = json_dumps(result, JSON_COMPACT | JSON_SORT_KEYS | JSON_REAL_PRECISION(12));
    bool is_new = !json_object_get(set, key);
    json_object_set_new(set, key, json_true());
    free(key);
    return is_new;
}

static void enter_all(json_t *set, const json_t *results)
{
    for (size_t i = 0; i < json_array_size(results); i++)
        enter(set, json_array_get(results, i));
}

static struct text proof_path(const json_t *result, const struct workline *job)
{
    const json_t *power = json_object_get(json_object_get(result, "proof"), "power");
    return json_is_string(power) ? text_printf("proof/%" PRIu64 "-%ld.proof", job->exponent,
                                               strtol(json_string_value(power), NULL, 10))
                                 : text_printf("proof/%" PRIu64 "-%lld.proof", job->exponent,
                                               json_integer_value(power));
}

static int send_stream(struct import *import, FILE *stream, const char *path, struct error *err)
{
    char *chunk = memory_new(PROOF_CHUNK, 1);
    int rc = 0;
    for (size_t size; rc == 0 && (size = fread(chunk, 1, PROOF_CHUNK, stream));)
        rc = import_send(import, chunk, size, err);
    free(chunk);
    return ferror(stream) ? error_sys(err, errno, "read %s", path) : rc;
}

/* Returns 1 if the daemon took it, and 0 if it is not the one that the result names. */
static int send_proof(struct import *import, const char *path, const json_t *result,
                      struct error *err)
{
    int fd = openat(import->dir, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    FILE *stream = fd < 0 ? NULL : fdopen(fd, "r");
    if (!stream)
        return error_sys(err, errno, "open %s", path);

    char md5[MD5_DIGITS + 1];
    uint64_t size = 0;
    int rc = 1;
    if (md5_of_stream(stream, md5, &size) < 0 || fseek(stream, 0, SEEK_SET) < 0) {
        rc = error_sys(err, errno, "read %s", path);
    } else if (strcasecmp(md5, field_text(json_object_get(result, "proof"), "md5")) != 0) {
        import_problem(import, "%s: its MD5 is not the one in its result", path);
        rc = 0;
    } else if (send_stream(import, stream, path, err) < 0 ||
               import_take(import, json_pack("{ss}", "as", "proof"), err) < 0) {
        rc = -1;
    }
    fclose(stream);
    return rc;
}

/* A batch is {"results", "accepted"}, and "proof" with the path of its last result's proof. */
static int send_batch(struct import *import, json_t *batch, const json_t *open_ids,
                      struct error *err)
{
    const json_t *results = json_object_get(batch, "results");
    const json_t *last = json_array_get(results, json_array_size(results) - 1);
    struct workline job;
    if (foreign_result_job(last, &job, err) < 0 || import_begin(import, &job, true, err) < 0)
        return -1;
    const char *path = field_text(batch, "proof");
    int proofs = *path ? send_proof(import, path, last, err) : 0;
    long long unsent = (long long)json_array_size(results) - field_integer(batch, "accepted");
    if (proofs < 0 || proofs + unsent == 0)
        return proofs;

    json_object_del(batch, "proof");
    json_object_set_new(batch, "keep_open",
                        json_boolean(json_object_get(open_ids, job.assignment_id)));
    struct text detail =
        text_printf("%s%s%s to send", unsent ? text_count(unsent, "result").chars : "",
                    unsent && proofs ? " and " : "", proofs ? "a proof" : "");
    return import_end(import, json_incref(batch), detail.chars, err);
}

struct sorting {
    json_t *batches;     /* by assignment id, or by a number where there is none */
    json_t *seen, *sent; /* sets of results */
    json_t *proofs;      /* a set of the paths that no result has claimed yet */
};

static void sort_result(struct sorting *sorting, json_t *result)
{
    struct workline job;
    struct error ignored;
    foreign_result_job(result, &job, &ignored); /* it passed when it was read */
    struct text path = proof_path(result, &job);
    bool has_proof = json_object_del(sorting->proofs, path.chars) == 0;
    if (!enter(sorting->seen, result))
        return;
    bool is_sent = !enter(sorting->sent, result);
    if (is_sent && !has_proof)
        return;

    struct text key = job.assignment_id[0] && !is_sent
                          ? text_printf("%s", job.assignment_id)
                          : text_printf("%zu", json_object_size(sorting->batches));
    if (!json_object_get(sorting->batches, key.chars))
        json_object_set_new(sorting->batches, key.chars,
                            json_pack("{s[] si}", "results", "accepted", is_sent));
    json_t *batch = json_object_get(sorting->batches, key.chars);
    json_array_append(json_object_get(batch, "results"), result);
    if (has_proof)
        json_object_set_new(batch, "proof", json_string(path.chars));
}

int import_results(struct import *import, json_t *results, json_t *sent, json_t *known,
                   const json_t *open_ids, struct error *err)
{
    json_t *paths = import_find(import, "proof", (const char *const[]){"*.proof", NULL}, err);
    if (!paths)
        return -1;
    struct sorting sorting = {json_object(), json_object(), json_object(), json_object()};
    enter_all(sorting.seen, known);
    enter_all(sorting.sent, sent);
    size_t i;
    json_t *item;
    json_array_foreach (paths, i, item)
        json_object_set_new(sorting.proofs, json_string_value(item), json_true());
    json_array_foreach (results, i, item)
        sort_result(&sorting, item);
    json_array_foreach (sent, i, item)
        sort_result(&sorting, item);

    int rc = 0;
    const char *key;
    json_object_foreach (sorting.batches, key, item)
        if (rc == 0 && send_batch(import, item, open_ids, err) < 0)
            rc = import_forgive(import, "a result", err);
    json_object_foreach (sorting.proofs, key, item)
        import_problem(import, "%s: no result line names it, and the server takes none without",
                       key);

    json_decref(paths);
    json_decref(sorting.batches);
    json_decref(sorting.seen);
    json_decref(sorting.sent);
    json_decref(sorting.proofs);
    return rc;
}
