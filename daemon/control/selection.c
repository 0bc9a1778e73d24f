#include "daemon/control/selection.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/field.h"
#include "base/memory.h"

enum { DIGITS_MAX = 15, LISTED_MAX = 1000 };

/* Returns the rest of the text, or NULL if it does not begin with a number. */
static const char *read_number(const char *text, uint64_t *number)
{
    size_t digits = strspn(text, "0123456789");
    *number = strtoull(text, NULL, 10);
    return digits > 0 && digits <= DIGITS_MAX && *number > 0 ? text + digits : NULL;
}

static bool has_prefix(const char *text)
{
    return *text == 'M' || *text == 'm';
}

int job_name_parse(const json_t *value, struct job_name *name, struct error *err)
{
    const struct text number = text_printf("%lld", json_integer_value(value));
    const char *text = json_is_string(value) ? json_string_value(value) : number.chars;
    *name = (struct job_name){.is_exponent = has_prefix(text)};
    const char *rest = read_number(text + name->is_exponent, &name->span.first);
    name->span.last = name->span.first;
    if (rest && *rest == '-') {
        name->is_range = true;
        rest++;
        rest += name->is_exponent && has_prefix(rest);
        rest = read_number(rest, &name->span.last);
    }
    if (!rest || *rest)
        return error_set(err, ERROR_INPUT,
                         "a job is named by its number or its exponent, or by a range of either: "
                         "7, M127, 9-20 or M100-200");
    if (name->span.first > name->span.last)
        return error_set(err, ERROR_INPUT, "the range %s runs backwards", text);
    return 0;
}

static bool span_has(struct span span, uint64_t number)
{
    return number >= span.first && number <= span.last;
}

bool job_name_fits(const struct job_name *name, const struct job *job)
{
    if (name->is_exponent)
        return span_has(name->span, job->line.exponent);
    return span_has(name->span, job->id) || span_has(name->span, job->origin);
}

struct query job_name_query(const struct job_name *name)
{
    if (name->is_exponent)
        return (struct query){.exponents = name->span};
    return (struct query){.jobs = name->span};
}

static int parse_names(const json_t *fields, struct selection *selection, struct error *err)
{
    const json_t *one = json_object_get(fields, "job"), *many = json_object_get(fields, "jobs");
    selection->is_all = field_flag(fields, "all");
    selection->count = many ? json_array_size(many) : 1;
    selection->names = memory_new(selection->count + 1, sizeof *selection->names);
    if ((one != NULL) + (many != NULL) + selection->is_all != 1 || !selection->count)
        return error_set(err, ERROR_INPUT, "name a \"job\", a list of \"jobs\", or \"all\"");
    if (selection->is_all) {
        selection->names[0] = (struct job_name){{1, INT64_MAX}, .is_range = true};
        return 0;
    }
    for (size_t i = 0; i < selection->count; i++)
        if (job_name_parse(one ? one : json_array_get(many, i), &selection->names[i], err) < 0)
            return -1;
    return 0;
}

bool selection_read(struct request *request, struct selection *selection)
{
    struct error err;
    if (parse_names(request->fields, selection, &err) == 0)
        return true;
    free(selection->names);
    request_fail(request, &err);
    return false;
}

static void find_waiting(struct queue *queue, const struct job_name *name, struct id_list *ids)
{
    const struct job *job;
    if (name->is_range) {
        TAILQ_FOREACH (job, &queue->waiting, link)
            if (job_is_waiting(job) && job_name_fits(name, job))
                id_list_add(ids, job->id);
    } else if (name->is_exponent) {
        job = queue_first_of_number(queue, name->span.first);
        for (; job; job = queue_next_of_number(job))
            if (job_is_waiting(job))
                id_list_add(ids, job->id);
    } else {
        job = queue_find(queue, name->span.first);
        if (job && job_is_waiting(job))
            id_list_add(ids, job->id);
    }
}

static int say_none(const struct job_name *name, struct error *err)
{
    uint64_t first = name->span.first;
    if (name->is_range)
        return error_set(err, ERROR_INPUT, "no job in %s%" PRIu64 "-%" PRIu64 " is in the queue",
                         name->is_exponent ? "M" : "", first, name->span.last);
    if (name->is_exponent)
        return error_set(err, ERROR_INPUT, "no job for M%" PRIu64 " is in the queue", first);
    return error_set(err, ERROR_INPUT,
                     "no job %" PRIu64 " is in the queue; write M%" PRIu64 " for an exponent",
                     first, first);
}

static int say_several(const struct job_name *name, const uint64_t *ids, struct error *err)
{
    uint64_t exponent = name->span.first;
    return error_set(err, ERROR_INPUT,
                     "jobs %" PRIu64 " and %" PRIu64 " are both for M%" PRIu64
                     "; name one by its number, or all as M%" PRIu64 "-%" PRIu64,
                     ids[0], ids[1], exponent, exponent, exponent);
}

/* Keeps the order in which they were named. */
static void drop_repeats(struct id_list *ids)
{
    json_t *seen = json_object();
    size_t kept = 0;
    for (size_t i = 0; i < ids->count; i++) {
        const struct text key = text_printf("%" PRIu64, ids->ids[i]);
        if (!json_object_get(seen, key.chars))
            ids->ids[kept++] = ids->ids[i];
        json_object_set_new(seen, key.chars, json_true());
    }
    ids->count = kept;
    json_decref(seen);
}

bool selection_of_waiting(struct request *request, struct queue *queue, bool wants_one,
                          struct id_list *ids)
{
    struct selection selection;
    if (!selection_read(request, &selection))
        return false;
    struct error err;
    int rc = 0;
    *ids = (struct id_list){0};
    for (size_t i = 0; i < selection.count && rc == 0; i++) {
        const struct job_name *name = &selection.names[i];
        size_t before = ids->count;
        find_waiting(queue, name, ids);
        if (ids->count == before && !selection.is_all)
            rc = say_none(name, &err);
        else if (ids->count > before + 1 && wants_one && !name->is_range)
            rc = say_several(name, ids->ids + before, &err);
    }
    free(selection.names);
    if (rc < 0) {
        free(ids->ids);
        request_fail(request, &err);
        return false;
    }
    if (selection.count > 1)
        drop_repeats(ids);
    request->reply = json_pack("{si s[]}", "count", 0, "jobs");
    return true;
}

json_t *selection_list_job(struct request *request, const struct job *job)
{
    json_t *count = json_object_get(request->reply, "count");
    json_integer_set(count, json_integer_value(count) + 1);
    json_t *jobs = json_object_get(request->reply, "jobs");
    if (json_array_size(jobs) == LISTED_MAX)
        return NULL;
    json_t *entry = json_pack("{sI ss}", "job", (json_int_t)job->id, "work",
                              workline_describe(&job->line).chars);
    json_array_append_new(jobs, entry);
    return entry;
}
