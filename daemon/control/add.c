#include "daemon/control/add.h"

#include "protocol/control.h"

/* Returns 1 for a job to add, 0 for nothing, or -1. `seen` has the lines before it. */
static int check_line(struct queue *queue, const json_t *text, json_t *seen, struct workline *line,
                      struct error *err)
{
    if (!json_is_string(text))
        return error_set(err, ERROR_INPUT, "a line is a JSON string");
    int rc = workline_parse(json_string_value(text), line, err);
    if (rc <= 0 || queue_check(queue, line, err) < 0)
        return rc == 0 ? 0 : -1;
    char usual[WORKLINE_MAX];
    workline_format(line, usual);
    if (json_object_get(seen, usual))
        return error_set(err, ERROR_INPUT, "%s is in the queue already",
                         workline_describe(line).chars);
    json_object_set_new(seen, usual, json_true());
    return 1;
}

static void request_add(struct request *request)
{
    struct queue *queue = request->context;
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
        int rc = check_line(queue, json_array_get(lines, i), seen, &line, &err);
        if (rc <= 0) {
            json_array_append_new(answers,
                                  json_pack("{so*}", "error", rc ? control_text(err.text) : NULL));
            continue;
        }
        struct job *job = jobs[count++] = job_new(&line);
        job->id = queue_take_id(queue);
        job->held = line.type == WORK_CERT;
        json_array_append_new(answers, json_pack("{sI ss}", "job", (json_int_t)job->id, "work",
                                                 workline_describe(&line).chars));
    }
    json_decref(seen);
    request->reply = json_pack("{so}", "lines", answers);
    queue_add(queue, jobs, count, request_conclude, request);
}

void add_serve(struct server *server, struct queue *queue)
{
    server_register(server, "add", " lines ", request_add, queue);
}
