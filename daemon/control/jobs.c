/* The requests that add, list and remove jobs, and read their results. */
#include <errno.h>
#include <inttypes.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "base/memory.h"
#include "daemon/control/requests.h"
#include "daemon/report/notices.h"
#include "daemon/schedule/scheduler.h"
#include "protocol/control.h"

enum { PAGE_SIZE = 500, IDS_A_PAGE = 20000 };

struct reading {
    struct request *request;
    bool unsent;
    uint64_t id, end; /* the next to look for, and past the last */
    json_t *results;
    uint64_t unreadable;
    struct error err;
};

/* Returns 1 for a job to add, 0 for nothing, or -1. `seen` has the lines before it. */
static int check_line(struct daemon *daemon, const json_t *text, json_t *seen,
                      struct workline *line, struct error *err)
{
    if (!json_is_string(text))
        return error_set(err, ERROR_INPUT, "a line is a JSON string");
    int rc = workline_parse(json_string_value(text), line, err);
    if (rc <= 0 || queue_check(daemon, line, err) < 0)
        return rc == 0 ? 0 : -1;
    char usual[WORKLINE_MAX];
    workline_format(line, usual);
    if (json_object_get(seen, usual))
        return error_set(err, ERROR_INPUT, "%s is in the queue already",
                         workline_describe(line).chars);
    json_object_set_new(seen, usual, json_true());
    return 1;
}

void request_add(struct request *request)
{
    struct daemon *daemon = request->daemon;
    const json_t *lines = json_object_get(request->fields, "lines");
    if (!json_is_array(lines) || json_array_size(lines) > CONTROL_LINES_MAX) {
        request_refuse(request, "\"lines\" is a list of up to %d work lines", CONTROL_LINES_MAX);
        return;
    }
    json_t *answers = json_array(), *seen = json_object();
    struct job *jobs[CONTROL_LINES_MAX];
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(lines); i++) {
        struct workline line = {0};
        struct error err;
        int rc = check_line(daemon, json_array_get(lines, i), seen, &line, &err);
        if (rc <= 0) {
            json_array_append_new(answers,
                                  json_pack("{so*}", "error", rc ? control_text(err.text) : NULL));
            continue;
        }
        struct job *job = jobs[count++] = job_new(&line);
        job->id = queue_take_id(daemon);
        job->held = line.type == WORK_CERT;
        json_array_append_new(answers, json_pack("{sI ss}", "job", (json_int_t)job->id, "work",
                                                 workline_describe(&line).chars));
    }
    json_decref(seen);
    request->reply = json_pack("{so}", "lines", answers);
    queue_add(daemon, jobs, count, request_conclude, request);
}

/* Returns false, having answered, if it is wrong. */
static bool read_from(struct request *request, json_int_t *from)
{
    const json_t *value = json_object_get(request->fields, "from");
    *from = json_integer_value(value);
    if (!value || (json_is_integer(value) && *from >= 0))
        return true;
    request_refuse(request, "\"from\" is the \"next\" of an earlier reply");
    return false;
}

void request_queue(struct request *request)
{
    struct daemon *daemon = request->daemon;
    json_int_t from = 0;
    if (!read_from(request, &from))
        return;
    /* A page begins at a job, so that those which end meanwhile do not shift it. */
    struct job *job = queue_find(daemon, (uint64_t)from);
    if (!job || job->list != &daemon->queue.waiting) {
        job = TAILQ_FIRST(&daemon->queue.waiting);
        while (job && job->id < (uint64_t)from)
            job = TAILQ_NEXT(job, link);
    }
    double busy[DEVICES_MAX];
    if (!from)
        scheduler_forecast(daemon, busy);

    json_t *jobs = json_array();
    for (; job && json_array_size(jobs) < PAGE_SIZE; job = TAILQ_NEXT(job, link))
        if (job->place != PLACE_FINISHED || job->results)
            json_array_append_new(jobs, status_of_job(daemon, job));
    request_reply(request, json_pack("{so so*}", "jobs", jobs, "next",
                                     job ? json_integer((json_int_t)job->id) : NULL));
}

static struct job *find_by_exponent(struct daemon *daemon, uint64_t exponent, struct error *err)
{
    struct job *found = NULL;
    for (struct job *job = TAILQ_FIRST(&daemon->queue.waiting); job; job = TAILQ_NEXT(job, link)) {
        if (job->line.exponent != exponent || job->place == PLACE_FINISHED)
            continue;
        if (found) {
            error_set(err, ERROR_INPUT,
                      "jobs %" PRIu64 " and %" PRIu64 " are both for M%" PRIu64
                      "; name one by its number",
                      found->id, job->id, exponent);
            return NULL;
        }
        found = job;
    }
    if (!found)
        error_set(err, ERROR_INPUT, "no job for M%" PRIu64 " is in the queue", exponent);
    return found;
}

static struct job *find_named(struct daemon *daemon, const json_t *name, struct error *err)
{
    const char *text = json_is_string(name) ? json_string_value(name) : "";
    bool is_exponent = *text == 'M' || *text == 'm';
    char *end = NULL;
    uint64_t number =
        *text ? strtoull(text + is_exponent, &end, 10) : (uint64_t)json_integer_value(name);
    if (!number || (end && *end)) {
        error_set(err, ERROR_INPUT, "a job is named by its number, or by its exponent as in M127");
        return NULL;
    }
    if (is_exponent)
        return find_by_exponent(daemon, number, err);
    struct job *job = queue_find(daemon, number);
    if (job && job->place != PLACE_FINISHED)
        return job;
    error_set(err, ERROR_INPUT,
              "no job %" PRIu64 " is in the queue; write M%" PRIu64 " for an exponent", number,
              number);
    return NULL;
}

void request_remove(struct request *request)
{
    struct daemon *daemon = request->daemon;
    struct error err;
    struct job *job = find_named(daemon, json_object_get(request->fields, "job"), &err);
    if (!job) {
        request_fail(request, &err);
        return;
    }
    bool give_back = *job->line.assignment_id || job->gpu != ANY_GPU;
    const struct text work = workline_describe(&job->line);
    log_notice("%s: removed%s", work.chars, give_back ? ", and to be given back" : "");
    request->reply = json_pack("{sI ss sb}", "job", (json_int_t)job->id, "work", work.chars,
                               "given_back", give_back);
    (give_back ? queue_give_back : queue_drop)(daemon, job, request_conclude, request);
}

/* Jobs only move forward through these places, so none is missed or read twice. */
static void read_job(struct reading *reading, const struct state *state)
{
    static const enum job_place places[] = {PLACE_FINISHED, PLACE_REFUSED, PLACE_REPORTED};
    size_t count = reading->unsent ? COUNT_OF(places) - 1 : COUNT_OF(places);
    for (size_t i = 0; i < count; i++) {
        struct error err;
        struct job *job = state_load_job(state, places[i], reading->id, &err);
        if (!job && err.code == ENOENT)
            continue;
        if (!job) {
            reading->unreadable = reading->id;
            reading->err = err;
            return;
        }
        for (size_t j = reading->unsent ? job->accepted : 0; j < json_array_size(job->results); j++)
            json_array_append(reading->results, json_array_get(job->results, j));
        job_free(job);
        return;
    }
}

static void read_results(void *data)
{
    struct reading *reading = data;
    for (uint64_t last = reading->id + IDS_A_PAGE;
         reading->id < reading->end && reading->id < last &&
         json_array_size(reading->results) < PAGE_SIZE && !reading->unreadable;
         reading->id++)
        read_job(reading, reading->request->daemon->state);
}

static void on_results_read(void *data)
{
    struct reading *reading = data;
    if (reading->unreadable)
        queue_pass_over(reading->request->daemon, reading->unreadable, &reading->err);
    request_reply(
        reading->request,
        json_pack("{so so*}", "results", reading->results, "next",
                  reading->id < reading->end ? json_integer((json_int_t)reading->id) : NULL));
    if (reading->id >= reading->end)
        malloc_trim(0); /* each thread of the pool has held a page */
    free(reading);
}

void request_results(struct request *request)
{
    json_int_t from = 0;
    if (!read_from(request, &from))
        return;
    struct reading *reading = memory_new(1, sizeof *reading);
    *reading = (struct reading){request, json_is_true(json_object_get(request->fields, "unsent")),
                                (uint64_t)from, request->daemon->queue.next_id, json_array()};
    daemon_offload(request->daemon, read_results, on_results_read, reading);
}
