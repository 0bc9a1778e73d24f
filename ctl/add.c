/* owlctl add: work lines from the command line or a file. A bad line never costs a good one. */
#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "base/memory.h"
#include "ctl/commands.h"
#include "ctl/input.h"
#include "protocol/workfile.h"
#include "protocol/workrange.h"

/* An outcome is the daemon's answer for one line, with that line's number. */
struct adding {
    struct invocation *call;
    const char *file; /* NULL while the lines are operands */
    json_t *outcomes;
    size_t told;    /* how many of them are complete, and have been shown */
    json_t *unsent; /* the lines of the others, but for those that did not parse */
    size_t refused;
    unsigned worker;    /* of the last [Worker #n] heading; otherwise 0 */
    long long last_job; /* that was added */
};

static void print_added(const json_t *added)
{
    const char *note = field_text(added, "note");
    printf("Added job %lld, %s%s%s\n", field_integer(added, "job"), field_text(added, "work"),
           *note ? "; " : "", note);
}

static void tell(struct adding *adding, const json_t *outcome)
{
    const char *refusal = field_text(outcome, "error");
    if (*refusal) {
        adding->refused++;
        if (adding->file)
            log_error("%s:%lld: %s", adding->file, field_integer(outcome, "line"), refusal);
        else
            log_error("line %lld: %s", field_integer(outcome, "line"), refusal);
    } else if (!adding->call->json) {
        print_added(outcome);
        const json_t *more = json_object_get(outcome, "more");
        for (size_t i = 0; i < json_array_size(more); i++)
            print_added(json_array_get(more, i));
    }
}

static void pass_options(const struct adding *adding, json_t *request)
{
    ctl_pass_flag(request, adding->call, "again");
    ctl_pass_flag(request, adding->call, "first");
    ctl_pass_flag(request, adding->call, "local");
    ctl_pass_argument(request, adding->call, "gpu");
    if (adding->worker)
        json_object_set_new(request, "worker", json_integer(adding->worker));
    if (adding->last_job && ctl_flag(adding->call, "first"))
        json_object_set_new(request, "after", json_integer(adding->last_job));
}

static int send_lines(struct adding *adding, struct error *err)
{
    json_t *reply = NULL;
    if (json_array_size(adding->unsent)) {
        json_t *request = ctl_request(adding->call);
        json_object_set(request, "lines", adding->unsent);
        pass_options(adding, request);
        reply = client_call(&adding->call->client, request, err);
        if (!reply)
            return -1;
    }
    for (size_t sent = 0; adding->told < json_array_size(adding->outcomes); adding->told++) {
        json_t *outcome = json_array_get(adding->outcomes, adding->told);
        if (!json_object_get(outcome, "error"))
            json_object_update(outcome, json_array_get(json_object_get(reply, "lines"), sent++));
        if (field_integer(outcome, "job"))
            adding->last_job = field_integer(outcome, "job");
        tell(adding, outcome);
    }
    json_decref(reply);
    json_array_clear(adding->unsent);
    return 0;
}

/* `line` is NULL if it was bad, for the reason in `err`. */
static int add_outcome(struct adding *adding, unsigned number, const struct workline *line,
                       struct error *err)
{
    json_t *outcome = json_pack("{si}", "line", number);
    json_array_append_new(adding->outcomes, outcome);
    if (line) {
        char text[WORKLINE_MAX];
        workline_format(line, text);
        json_array_append_new(adding->unsent, json_string(text));
    } else {
        json_object_set_new(outcome, "error", control_text(err->text));
    }
    bool is_full = json_array_size(adding->outcomes) - adding->told == CONTROL_LINES_MAX;
    if (!is_full)
        return 0;
    return send_lines(adding, err);
}

/* For a text that is no work line as it stands, for the reason in `err`. */
static int add_range(struct adding *adding, unsigned number, const char *text, struct error *err)
{
    struct workrange range;
    if (workrange_open(&range, text, err) <= 0)
        return add_outcome(adding, number, NULL, err);
    struct workline line;
    int rc;
    while ((rc = workrange_next(&range, &line, err)) > 0)
        if (add_outcome(adding, number, &line, err) < 0)
            return -1;
    if (rc < 0)
        return add_outcome(adding, number, NULL, err);
    return 0;
}

static int follow_heading(struct adding *adding, const char *text, struct error *err)
{
    const unsigned worker = workfile_worker(text, adding->worker);
    if (worker == adding->worker)
        return 0;
    int rc = send_lines(adding, err);
    adding->worker = worker;
    return rc;
}

static int add_text(struct adding *adding, unsigned number, const char *text, struct error *err)
{
    struct workline line;
    int rc = workline_parse(text, &line, err);
    if (rc > 0)
        return add_outcome(adding, number, &line, err);
    if (rc < 0)
        return add_range(adding, number, text, err);
    return follow_heading(adding, text, err);
}

static int add_lines(struct adding *adding, struct lines *lines, struct error *err)
{
    char *text = NULL;
    int rc = 0;
    while (rc == 0) {
        const int got = lines_next(lines, &text, err);
        if (got == 0)
            break;
        if (got < 0) {
            rc = add_outcome(adding, lines->number, NULL, err);
        } else {
            rc = add_text(adding, lines->number, text, err);
            free(text);
        }
    }
    return rc;
}

static int add_file(struct adding *adding, const char *path, struct error *err)
{
    struct lines lines;
    char *text = input_read(path, WORKFILE_MAX, &lines, err);
    if (!text)
        return -1;
    adding->file = input_name(path);
    int rc = add_lines(adding, &lines, err);
    free(text);
    return rc;
}

static int add_operands(struct adding *adding, struct error *err)
{
    struct lines lines = {0};
    for (int i = 0; i < adding->call->operand_count; i++) {
        lines.rest = adding->call->operands[i];
        lines.size = strlen(lines.rest);
        if (add_lines(adding, &lines, err) < 0)
            return -1;
    }
    return 0;
}

int ctl_add(struct invocation *call, struct error *err)
{
    const char *path = ctl_argument(call, "file");
    if ((path != NULL) == (call->operand_count > 0))
        options_fail("add takes either work lines or --file");
    if (call->operand_count == 1 && strcmp(call->operands[0], "-") == 0)
        path = "-";

    struct adding adding = {call, .outcomes = json_array(), .unsent = json_array()};
    int rc = 0;
    if (path)
        rc = add_file(&adding, path, err);
    else
        rc = add_operands(&adding, err);
    if (rc == 0)
        rc = send_lines(&adding, err);
    if (rc == 0 && adding.told == 0)
        log_warning("There was no work line to add.");
    if (rc == 0 && call->json)
        control_print(json_pack("{sb sO}", "ok", 1, "lines", adding.outcomes));
    json_decref(adding.outcomes);
    json_decref(adding.unsent);
    if (rc < 0)
        return -1;
    return adding.refused ? EXIT_USAGE : EXIT_DONE;
}
