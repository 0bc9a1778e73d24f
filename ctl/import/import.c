#include "ctl/import/import.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/log.h"
#include "base/store.h"
#include "protocol/workfile.h"

static const char *const work_files[] = {
    "worktodo.txt",     "worktodo-[0-9]*.txt", "worktodo*.add",
    "worktodo.add.txt", "certwork*.txt",       NULL,
};
static const char *const result_files[] = {
    "results.txt",
    "results-[0-9]*.txt",
    "results.json.txt",
    NULL,
};
static const char *const sent_files[] = {"results_sent*.txt", "sent.txt", NULL};

struct contents {
    json_t *results, *sent; /* in the folder */
    json_t *known;          /* the daemon's results */
    json_t *finished;       /* a set of the jobs that any of those report on */
    json_t *queued;         /* a set of the jobs that the daemon has */
    json_t *work;           /* a list of {"where", "line"} */
    json_t *open_ids;       /* a set of its assignment ids */
};

/* Equal for a work line and the job of its last result. A line without an id may have been given
 * one since an earlier import, so jobs are also known by the identity that has none. */
static struct text identity(const struct workline *job, const char *id)
{
    return text_printf("%d %" PRIu64 " %u %s", job->type, job->exponent, job->bit_hi, id);
}

static void note_job(json_t *set, const struct workline *job)
{
    if (job->assignment_id[0])
        json_object_set_new(set, identity(job, job->assignment_id).chars, json_true());
    if (job->type != WORK_PM1) /* which may well be run again, to higher bounds */
        json_object_set_new(set, identity(job, "").chars, json_true());
}

static void note_finished(json_t *finished, const json_t *results)
{
    for (size_t i = 0; i < json_array_size(results); i++) {
        struct workline job;
        if (foreign_result_job(json_array_get(results, i), &job, &(struct error){0}) == 0)
            note_job(finished, &job);
    }
}

static void note_queued(void *queued, json_t *item)
{
    struct workline job;
    if (workline_parse(field_text(item, "line"), &job, &(struct error){0}) == 1)
        note_job(queued, &job);
}

static void note_work(struct import *import, struct contents *contents, const char *where,
                      const struct workline *line)
{
    struct text name = workline_describe(line);
    if (json_object_get(contents->finished, identity(line, line->assignment_id).chars)) {
        log_info("%s: %s has a result already", where, name.chars);
        return;
    }
    if (line->assignment_id[0])
        json_object_set_new(contents->open_ids, line->assignment_id, json_true());
    if (json_object_get(contents->queued, identity(line, "").chars)) {
        import_problem(import, "%s: %s is in the queue already", where, name.chars);
        return;
    }
    char text[WORKLINE_MAX];
    workline_format(line, text);
    json_array_append_new(contents->work,
                          json_pack("{so ss}", "where", control_text(where), "line", text));
}

static int read_work_file(struct import *import, const char *path, struct contents *contents,
                          struct error *err)
{
    struct workfile file = {0};
    char *text = store_read(import->dir, path, WORKFILE_MAX, &file.size, err);
    if (!text)
        return -1;
    file.rest = text;
    struct workline line;
    for (int rc; (rc = workfile_next(&file, &line, err)) != 0;) {
        struct text where = text_printf("%s:%u", path, file.line_number);
        if (rc < 0)
            import_forgive(import, where.chars, err);
        else
            note_work(import, contents, where.chars, &line);
    }
    free(text);
    return 0;
}

static void append_to(void *list, json_t *item)
{
    json_array_append(list, item);
}

static int read_contents(struct import *import, struct contents *contents, struct error *err)
{
    contents->results = import_read_results(import, result_files, err);
    contents->sent = contents->results ? import_read_results(import, sent_files, err) : NULL;
    /* In this order, a job that ends meanwhile is in one list or both. */
    struct client *client = &import->call->client;
    if (!contents->sent ||
        client_list(client, json_pack("{ss}", "command", "queue"), "jobs", note_queued,
                    contents->queued, err) < 0 ||
        client_list(client, json_pack("{ss}", "command", "results"), "results", append_to,
                    contents->known, err) < 0)
        return -1;
    note_finished(contents->finished, contents->results);
    note_finished(contents->finished, contents->sent);
    note_finished(contents->finished, contents->known);

    json_t *paths = import_find(import, ".", work_files, err);
    int rc = paths ? 0 : -1;
    if (paths && !json_array_size(paths) && !json_array_size(contents->results))
        rc = error_set(err, ERROR_INPUT, "%s holds no worktodo file and no results",
                       import->call->operands[0]);
    for (size_t i = 0; i < json_array_size(paths) && rc == 0; i++)
        rc = read_work_file(import, json_string_value(json_array_get(paths, i)), contents, err);
    json_decref(paths);
    return rc;
}

static int import_work(struct import *import, const json_t *work, struct error *err)
{
    for (size_t i = 0; i < json_array_size(work); i++) {
        const json_t *item = json_array_get(work, i);
        struct workline line;
        struct text detail;
        bool added = workline_parse(field_text(item, "line"), &line, err) == 1 &&
                     import_begin(import, &line, false, err) == 0 &&
                     import_saved_state(import, &line, &detail, err) == 0 &&
                     import_end(import, json_object(), detail.chars, err) == 0;
        if (!added && import_forgive(import, field_text(item, "where"), err) < 0)
            return -1;
    }
    return 0;
}

static int import_folder(struct import *import, struct error *err)
{
    struct contents contents = {.known = json_array(),
                                .finished = json_object(),
                                .queued = json_object(),
                                .work = json_array(),
                                .open_ids = json_object()};
    bool done = read_contents(import, &contents, err) == 0 &&
                import_results(import, contents.results, contents.sent, contents.known,
                               contents.open_ids, err) == 0 &&
                import_work(import, contents.work, err) == 0;
    json_decref(contents.results);
    json_decref(contents.sent);
    json_decref(contents.known);
    json_decref(contents.finished);
    json_decref(contents.queued);
    json_decref(contents.work);
    json_decref(contents.open_ids);
    return done ? 0 : -1;
}

int ctl_import(struct invocation *call, struct error *err)
{
    int dir = open(call->operands[0], O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (dir < 0)
        return error_set(err, ERROR_INPUT, "open %s: %s", call->operands[0], strerror(errno));

    struct import import = {call, dir, json_array(), json_array()};
    int status = import_folder(&import, err);
    if (status == 0 && call->json)
        control_print(
            json_pack("{sb sO sO}", "ok", 1, "jobs", import.jobs, "problems", import.problems));
    else if (status == 0 && !json_array_size(import.jobs))
        log_info("There was nothing new to take over.");
    if (status == 0 && json_array_size(import.problems))
        status = EXIT_USAGE;
    json_decref(import.jobs);
    json_decref(import.problems);
    close(dir);
    return status;
}
