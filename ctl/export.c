/* owlctl export: moves jobs out of the daemon, into folders that import takes.
 *
 * The daemon stops and holds each job while its files are copied, and lets go of it only once every
 * copy is durable. So a failure may leave a job held, but never lost or running in two places. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/log.h"
#include "base/memory.h"
#include "base/text.h"
#include "ctl/commands.h"
#include "protocol/chunk.h"
#include "protocol/md5.h"
#include "protocol/parcel.h"

struct exporting {
    struct invocation *call;
    const char *path;
    int dir;
    json_t *held;    /* the daemon's description of each job that it holds for us */
    size_t complete; /* how many of those have their folders */
    size_t ended;    /* and how many of these the daemon has let go of */
};

/* Releases `fields`. */
static json_t *ask(struct exporting *exporting, const char *step, const json_t *job, json_t *fields,
                   struct error *err)
{
    json_object_update_new(fields, ctl_request(exporting->call));
    json_object_set_new(fields, "step", json_string(step));
    json_object_set(fields, "job", json_object_get(job, "job"));
    return client_call(&exporting->call->client, fields, err);
}

static struct text folder_name(const json_t *job)
{
    return text_printf("M%lld-job%lld", field_integer(job, "exponent"), field_integer(job, "job"));
}

static int download(struct exporting *exporting, const json_t *job, const char *path, int fd,
                    EVP_MD_CTX *md5, struct error *err)
{
    size_t size = 0;
    for (json_int_t offset = 0;; offset += (json_int_t)size) {
        json_t *fields = json_pack("{ss sI}", "path", path, "offset", offset);
        json_t *reply = ask(exporting, "read", job, fields, err);
        if (!reply)
            return -1;
        void *bytes = chunk_unpack(reply, &size);
        json_decref(reply);
        if (!bytes)
            return 0;
        EVP_DigestUpdate(md5, bytes, size);
        int rc = store_write_all(fd, bytes, size);
        free(bytes);
        if (rc < 0)
            return error_sys(err, errno, "write %s", path);
    }
}

/* Adds the file's MD5 to `sums`. */
static int copy_file(struct exporting *exporting, const json_t *job, const char *path, int folder,
                     json_t *sums, struct error *err)
{
    if (!parcel_carries(path))
        return error_set(err, ERROR_SYSTEM, "owld lists a file that is none of a job's");
    int parent = parcel_open_parent(folder, path, err);
    if (parent < 0)
        return -1;
    close(parent);
    int fd = store_open_file(folder, path, O_WRONLY | O_EXCL);
    if (fd < 0)
        return error_sys(err, errno, "create %s", path);

    EVP_MD_CTX *md5 = md5_start();
    int rc = download(exporting, job, path, fd, md5, err);
    char sum[MD5_DIGITS + 1];
    md5_finish(md5, sum);
    json_object_set_new(sums, path, json_string(sum));
    if (close(fd) < 0 && rc == 0)
        rc = error_sys(err, errno, "write %s", path);
    return rc;
}

static int fill_folder(struct exporting *exporting, const json_t *job, int folder,
                       struct error *err)
{
    const json_t *paths = json_object_get(job, "paths");
    json_t *label = json_deep_copy(json_object_get(job, "label"));
    json_t *sums = json_object();
    json_object_set_new(label, "files", sums);
    int rc = 0;
    for (size_t i = 0; i < json_array_size(paths) && rc == 0; i++) {
        const char *path = json_string_value(json_array_get(paths, i));
        rc = copy_file(exporting, job, path, folder, sums, err);
    }
    if (rc == 0 && json_array_size(paths) && syncfs(folder) < 0)
        rc = error_sys(err, errno, "write its files");
    if (rc == 0)
        rc = record_save(folder, PARCEL_LABEL, NULL, &parcel_label_format, label, NULL, 0, err);
    json_decref(label);
    return rc;
}

/* The folder gets its name only once it is whole. */
static int write_folder(struct exporting *exporting, const json_t *job, struct error *err)
{
    int dir = exporting->dir;
    const struct text name = folder_name(job), draft = text_printf("%s.new", name.chars);
    if (faccessat(dir, name.chars, F_OK, 0) == 0)
        return error_set(err, ERROR_INPUT, "%s is there already", name.chars);
    if (store_remove(dir, draft.chars, err) < 0)
        return -1;
    int folder = store_open_directory(dir, draft.chars, err);
    if (folder < 0)
        return -1;
    int rc = fill_folder(exporting, job, folder, err);
    close(folder);
    if (rc == 0 && (renameat(dir, draft.chars, dir, name.chars) < 0 || fsync(dir) < 0))
        rc = error_sys(err, errno, "create %s", name.chars);
    if (rc < 0)
        store_remove(dir, draft.chars, &(struct error){0});
    return rc;
}

/* Keeps `held` in the order of the jobs' numbers. */
static int hold_job(struct exporting *exporting, const json_t *job, struct error *err)
{
    json_t *held = exporting->held;
    size_t at = json_array_size(held);
    while (at > 0 && field_integer(json_array_get(held, at - 1), "job") > field_integer(job, "job"))
        at--;
    return json_array_insert_new(held, at, ask(exporting, "hold", job, json_object(), err));
}

/* All are held before any is copied, as those of one assignment must go together. */
static int hold_jobs(struct exporting *exporting, struct error *err)
{
    const struct invocation *call = exporting->call;
    json_t *names = json_array();
    for (int i = 0; i < call->operand_count - 1; i++)
        json_array_append_new(names, control_text(call->operands[i]));
    json_t *chosen = ask(exporting, "choose", NULL, json_pack("{so}", "jobs", names), err);
    if (!chosen)
        return -1;

    const json_t *jobs = json_object_get(chosen, "jobs");
    int rc = 0;
    for (size_t i = 0; i < json_array_size(jobs) && rc == 0; i++)
        rc = hold_job(exporting, json_array_get(jobs, i), err);
    json_decref(chosen);
    return rc;
}

static int write_folders(struct exporting *exporting, struct error *err)
{
    exporting->dir = store_open_path(exporting->path, err);
    if (exporting->dir < 0)
        return -1;
    for (; exporting->complete < json_array_size(exporting->held); exporting->complete++) {
        const json_t *job = json_array_get(exporting->held, exporting->complete);
        if (write_folder(exporting, job, err) < 0)
            return error_context(err, "export job %lld to %s", field_integer(job, "job"),
                                 exporting->path);
    }
    return 0;
}

static int end_jobs(struct exporting *exporting, json_t *told, struct error *err)
{
    for (; exporting->ended < exporting->complete; exporting->ended++) {
        const json_t *job = json_array_get(exporting->held, exporting->ended);
        json_t *line = json_object_get(json_object_get(job, "label"), "line");
        json_t *reply = ask(exporting, "end", job, json_pack("{sO}", "line", line), err);
        if (!reply) {
            if (err->kind != ERROR_INPUT) /* the daemon may have let go of it, so its copy stays */
                exporting->ended++;
            return -1;
        }
        char *folder = memory_printf("%s/%s", exporting->path, folder_name(job).chars);
        if (!exporting->call->json)
            printf("Exported job %lld, %s, to %s\n", field_integer(job, "job"),
                   field_text(job, "work"), folder);
        if (field_flag(reply, "unsent"))
            log_warning("A result of its number is yet to be sent from here.");
        json_array_append_new(told,
                              json_pack("{sI ss so}", "job", field_integer(job, "job"), "work",
                                        field_text(job, "work"), "folder", control_text(folder)));
        free(folder);
        json_decref(reply);
    }
    return 0;
}

/* The jobs that the daemon still has go on there. */
static void undo_rest(struct exporting *exporting)
{
    struct error ignored;
    for (size_t i = exporting->ended; i < json_array_size(exporting->held); i++) {
        const json_t *job = json_array_get(exporting->held, i);
        if (i < exporting->complete &&
            store_remove(exporting->dir, folder_name(job).chars, &ignored) < 0)
            continue;
        json_decref(ask(exporting, "cancel", job, json_object(), &ignored));
    }
}

int ctl_export(struct invocation *call, struct error *err)
{
    if (ctl_flag(call, "stage1"))
        return ctl_export_stage1(call, err);
    struct exporting exporting = {call, call->operands[call->operand_count - 1], -1, json_array()};
    json_t *told = json_array();
    int rc = hold_jobs(&exporting, err);
    if (rc == 0)
        rc = write_folders(&exporting, err);
    if (rc == 0)
        rc = end_jobs(&exporting, told, err);
    undo_rest(&exporting);

    if (rc == 0 && call->json)
        control_print(json_pack("{sb sO}", "ok", 1, "jobs", told));
    if (exporting.dir >= 0)
        close(exporting.dir);
    json_decref(exporting.held);
    json_decref(told);
    return rc < 0 ? -1 : EXIT_DONE;
}
