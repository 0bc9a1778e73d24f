/* owlctl add: work lines from the command line or a file. A bad line never costs a good one. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "base/memory.h"
#include "ctl/commands.h"
#include "protocol/workfile.h"

/* An outcome is the daemon's answer for one line, with that line's number. */
struct adding {
    struct invocation *call;
    const char *file; /* NULL while the lines are operands */
    json_t *outcomes;
    size_t told;    /* how many of them are complete, and have been shown */
    json_t *unsent; /* the lines of the others, but for those that did not parse */
    size_t refused;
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

static int send_lines(struct adding *adding, struct error *err)
{
    json_t *reply = NULL;
    if (json_array_size(adding->unsent)) {
        json_t *request = ctl_request(adding->call);
        json_object_set(request, "lines", adding->unsent);
        if (ctl_flag(adding->call, "again"))
            json_object_set_new(request, "again", json_true());
        reply = client_call(&adding->call->client, request, err);
        if (!reply)
            return -1;
    }
    for (size_t sent = 0; adding->told < json_array_size(adding->outcomes); adding->told++) {
        json_t *outcome = json_array_get(adding->outcomes, adding->told);
        if (!json_object_get(outcome, "error"))
            json_object_update(outcome, json_array_get(json_object_get(reply, "lines"), sent++));
        tell(adding, outcome);
    }
    json_decref(reply);
    json_array_clear(adding->unsent);
    return 0;
}

static int add_lines(struct adding *adding, struct lines *lines, struct error *err)
{
    struct workline line;
    for (int rc; (rc = workfile_next(lines, &line, err)) != 0;) {
        json_t *outcome = json_pack("{si}", "line", lines->number);
        json_array_append_new(adding->outcomes, outcome);
        if (rc < 0) {
            json_object_set_new(outcome, "error", control_text(err->text));
        } else {
            char text[WORKLINE_MAX];
            workline_format(&line, text);
            json_array_append_new(adding->unsent, json_string(text));
        }
        bool is_full = json_array_size(adding->outcomes) - adding->told == CONTROL_LINES_MAX;
        if (is_full && send_lines(adding, err) < 0)
            return -1;
    }
    return 0;
}

/* It may be a pipe, whose size is not known beforehand. */
static int add_stream(struct adding *adding, FILE *stream, struct error *err)
{
    char *text = memory_new(WORKFILE_MAX + 1, 1);
    struct lines lines = {.size = fread(text, 1, WORKFILE_MAX + 1, stream)};
    int rc = 0;
    if (ferror(stream)) {
        rc = error_set(err, ERROR_INPUT, "read %s: %s", adding->file, strerror(errno));
    } else if (lines.size > WORKFILE_MAX) {
        rc = error_set(err, ERROR_INPUT, "%s is above the limit of %s", adding->file,
                       text_size(WORKFILE_MAX).chars);
    } else {
        lines_decode(&text, &lines.size);
        lines.rest = text;
        rc = add_lines(adding, &lines, err);
    }
    free(text);
    return rc;
}

static int add_file(struct adding *adding, const char *path, struct error *err)
{
    if (strcmp(path, "-") == 0) {
        adding->file = "standard input";
        return add_stream(adding, stdin, err);
    }
    adding->file = path;
    FILE *stream = fopen(path, "re");
    if (!stream)
        return error_set(err, ERROR_INPUT, "read %s: %s", path, strerror(errno));
    int rc = add_stream(adding, stream, err);
    fclose(stream);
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
    int rc = path ? add_file(&adding, path, err) : add_operands(&adding, err);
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
