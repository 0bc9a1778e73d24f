#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "daemon/control/listener.h"
#include "daemon/control/requests.h"
#include "protocol/control.h"

/* clang-format off */
static const struct command {
    const char *name;
    request_handler *handle;
    const char *keys; /* those that it may have, each between spaces */
} commands[] = {
    {"status", request_status, ""},
    {"add", request_add, " lines "},
    {"queue", request_queue, " from "},
    {"remove", request_remove, " job "},
    {"results", request_results, " unsent from "},
    {"pause", request_pause, " gpu "},
    {"resume", request_resume, " gpu "},
    {"stop", request_stop, " after_job "},
    {"reload", request_reload, ""},
    {"sync", request_sync, " resend "},
    {"metrics", request_metrics, ""},
    {"ack", request_ack, ""},
    {"import", request_import, " step job line finished base64 as iteration block res64 errors bit_lo "
                               "bit_hi classes last_class factors factor_count results accepted keep_open "},
};
/* clang-format on */

static void answer(struct request *request, json_t *reply)
{
    size_t size = 0;
    char *text = control_encode(reply, &size);
    connection_answer(request->connection, text, size, false);
    json_decref(reply);
    json_decref(request->fields);
    json_decref(request->reply);
    free(request);
}

void request_reply(struct request *request, json_t *reply)
{
    json_t *whole = json_pack("{sb}", "ok", 1);
    json_object_update_new(whole, reply);
    answer(request, whole);
}

void request_fail(struct request *request, const struct error *err)
{
    answer(request, control_failure(err));
}

void request_refuse(struct request *request, const char *format, ...)
{
    struct error err = {ERROR_INPUT};
    va_list args;
    va_start(args, format);
    vsnprintf(err.text, sizeof err.text, format, args);
    va_end(args);
    request_fail(request, &err);
}

void request_conclude(void *request, const struct error *err)
{
    if (err)
        request_fail(request, err);
    else
        request_reply(request, json_incref(((struct request *)request)->reply));
}

/* A misspelt "gpu" must not pause every card. */
static void dispatch(struct request *request, const struct command *command)
{
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (request->fields, key, value) {
        if (strcmp(key, "command") != 0 && !strstr(command->keys, text_printf(" %s ", key).chars)) {
            request_refuse(request, "%s takes no \"%.64s\"", command->name, key);
            return;
        }
    }
    command->handle(request);
}

static void on_line(struct connection *connection, void *daemon, const char *line, size_t size)
{
    struct error err;
    struct request *request = memory_new(1, sizeof *request);
    *request = (struct request){daemon, control_decode_request(line, size, &err),
                                .connection = connection};
    if (!request->fields) {
        request_fail(request, &err);
        return;
    }
    const char *name = json_string_value(json_object_get(request->fields, "command"));
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        if (strcmp(name, commands[i].name) == 0) {
            dispatch(request, &commands[i]);
            return;
        }
    }
    request_refuse(request, "unknown command \"%.64s\"", name);
}

int requests_listen(struct daemon *daemon, struct error *err)
{
    static const struct listener_protocol protocol = {
        CONTROL_REQUEST_MAX,
        "{\"ok\":false,\"error\":\"the request is longer than 8 MiB\",\"bad_request\":true}\n",
        on_line};
    if (*daemon->config.metrics_listen && metrics_listen(daemon, err) < 0)
        return -1;
    daemon->control =
        listener_open_local(&daemon->loop, daemon->config.socket, &protocol, daemon, err);
    return daemon->control ? 0 : -1;
}

void requests_close(struct daemon *daemon)
{
    listener_close(daemon->control);
    listener_close(daemon->metrics);
    if (!daemon->offloaded)
        state_unlock(daemon->state);
    for (struct request *request; (request = daemon->stop_requests);) {
        daemon->stop_requests = request->next;
        request_conclude(request,
                         LIST_EMPTY(&daemon->queue.failures) ? NULL : &daemon->queue.failure);
    }
}
