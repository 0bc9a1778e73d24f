#include "daemon/control/add.h"

#include <stdlib.h>

#include "base/field.h"
#include "base/memory.h"
#include "daemon/control/steer.h"
#include "daemon/history/past.h"
#include "protocol/control.h"

struct adding {
    struct request *request;
    const struct adder *adder;
    struct queue *queue;
    bool again; /* even if it has been done */
    bool is_local;
    uint64_t rank;
    const struct gpu *pin;

    json_t *answers; /* one for each line; that of a good line is null until it is decided */
    struct workline *lines;
    struct job **jobs;
    size_t job_count;
};

static json_t *refusal(const struct error *err)
{
    return json_pack("{so}", "error", control_text(err->text));
}

static json_t *read_line(const json_t *text, struct workline *line)
{
    if (!json_is_string(text))
        return json_pack("{ss}", "error", "a line is a JSON string");
    struct error err;
    int rc = workline_parse(json_string_value(text), line, &err);
    if (rc < 0)
        return refusal(&err);
    return rc == 0 ? json_object() : json_null();
}

static json_t *add_job(struct adding *adding, const struct workline *line)
{
    struct job *job = job_new(line);
    job->id = queue_take_id(adding->queue);
    job->tray = TRAY_QUEUED;
    job->rank = adding->rank;
    job->is_local = adding->is_local;
    job->line.may_reserve &= !adding->is_local;
    cards_pin(job, adding->pin);
    job->held = work_kind_of(line->type)->needs_start_value;
    queue_enroll(adding->queue, job); /* for the lines after it to see */
    adding->jobs = memory_resize(adding->jobs, adding->job_count + 1, sizeof(struct job *));
    adding->jobs[adding->job_count++] = job;
    return json_pack("{sI ss}", "job", (json_int_t)job->id, "work", workline_describe(line).chars);
}

static int check_line(const struct adding *adding, const struct workline *line, struct error *err)
{
    if (adding->adder->scheduler->leaving && *line->assignment_id)
        return error_set(err, ERROR_INPUT,
                         "owld is leaving, and would give that back; `owlctl resume` first");
    if (adding->is_local && *line->assignment_id)
        return error_set(err, ERROR_INPUT, "local work is never sent, so it has no assignment id");
    if (adding->pin && !(adding->pin->config->kinds >> line->type & 1))
        return error_set(err, ERROR_INPUT, "GPU %u is not set to do %s work",
                         adding->pin->device.number, kind_of(line->type)->name);
    return queue_check_room(adding->queue, line, err);
}

static json_t *decide(struct adding *adding, const struct past *past, const struct workline *line)
{
    struct error err;
    if (check_line(adding, line, &err) < 0)
        return refusal(&err);
    struct remainder left = remainder_of(line);
    struct cover cover =
        adding->again ? queue_subtract_waiting(adding->queue, &left) : past_subtract(past, &left);
    if (left.covered == COVERS_ALL) {
        cover_refuse(cover, line, &err);
        return refusal(&err);
    }

    struct workline parts[REMAINDER_LINES_MAX];
    size_t count = remainder_lines(&left, parts);
    json_t *answer = add_job(adding, &parts[0]), *more = json_array();
    for (size_t i = 1; i < count; i++)
        json_array_append_new(more, add_job(adding, &parts[i]));
    if (count > 1)
        json_object_set(answer, "more", more);
    json_decref(more);
    if (left.covered == COVERS_PART)
        json_object_set_new(answer, "note",
                            json_sprintf("%s %s job %llu",
                                         workline_is_test(line) ? "its P-1 is" : "the rest is",
                                         cover.is_done ? "done already, by" : "left to",
                                         (unsigned long long)cover.job));
    return answer;
}

static void on_past_found(void *data, const struct past *past)
{
    struct adding *adding = data;
    for (size_t i = 0; i < json_array_size(adding->answers); i++)
        if (json_is_null(json_array_get(adding->answers, i)))
            json_array_set_new(adding->answers, i, decide(adding, past, &adding->lines[i]));
    adding->request->reply = json_pack("{so}", "lines", adding->answers);
    queue_add(adding->queue, adding->jobs, adding->job_count, request_conclude, adding->request);
    free(adding->jobs);
    free(adding->lines);
    free(adding);
}

/* Returns false, having answered, if one is wrong. */
static bool read_options(struct adding *adding)
{
    struct request *request = adding->request;
    const struct cards *cards = adding->adder->scheduler->cards;
    bool first = false;
    if (!request_read_flag(request, "again", &adding->again) ||
        !request_read_flag(request, "local", &adding->is_local) ||
        !request_read_flag(request, "first", &first) ||
        !steer_read_gpu(request, cards, &adding->pin))
        return false;

    if (!adding->pin)
        adding->pin = cards_find_worker(cards, field_integer(request->fields, "worker"));

    const struct job *after =
        queue_find(adding->queue, (uint64_t)field_integer(request->fields, "after"));
    if (first && after && after->rank)
        adding->rank = after->rank;
    else if (first)
        adding->rank = ++adding->queue->top_rank;
    return true;
}

static void request_add(struct request *request)
{
    const struct adder *adder = request->context;
    struct adding asked = {request, adder, adder->history->queue};
    const json_t *lines = json_object_get(request->fields, "lines");
    size_t count = json_array_size(lines);
    if (!json_is_array(lines) || count > CONTROL_LINES_MAX) {
        request_refuse(request, "\"lines\" is a list of up to %d work lines", CONTROL_LINES_MAX);
        return;
    }
    if (!read_options(&asked))
        return;

    struct adding *adding = memory_new(1, sizeof *adding);
    *adding = asked;
    adding->answers = json_array();
    adding->lines = memory_new(count + 1, sizeof *adding->lines);
    uint64_t exponents[CONTROL_LINES_MAX];
    for (size_t i = 0; i < count; i++) {
        json_t *answer = read_line(json_array_get(lines, i), &adding->lines[i]);
        json_array_append_new(adding->answers, answer);
        exponents[i] = adding->lines[i].exponent;
    }
    past_find(adder->history, exponents, count, on_past_found, adding);
}

void add_serve(struct server *server, struct adder *adder)
{
    server_register(server, "add", " lines again local first after gpu worker ", request_add,
                    adder);
}
