#include "daemon/control/server.h"

#include <assert.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "daemon/control/listener.h"
#include "protocol/control.h"

/* A misspelt "gpu" must not pause every card. */
static void dispatch(struct request *request, const struct server_command *command)
{
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (request->fields, key, value) {
        if (strcmp(key, "command") != 0 && !strstr(command->keys, text_printf(" %s ", key).chars)) {
            request_refuse(request, "%s takes no \"%.64s\"", command->name, key);
            return;
        }
    }
    request->context = command->context;
    command->handle(request);
}

static void on_line(struct connection *connection, void *data, const char *line, size_t size)
{
    const struct server *server = data;
    struct error err;
    struct request *request = memory_new(1, sizeof *request);
    *request =
        (struct request){NULL, control_decode_request(line, size, &err), .connection = connection};
    if (!request->fields) {
        request_fail(request, &err);
        return;
    }
    const char *name = json_string_value(json_object_get(request->fields, "command"));
    for (size_t i = 0; i < server->command_count; i++) {
        if (strcmp(name, server->commands[i].name) == 0) {
            dispatch(request, &server->commands[i]);
            return;
        }
    }
    request_refuse(request, "unknown command \"%.64s\"", name);
}

int server_open(struct server *server, struct loop *loop, const char *path, struct error *err)
{
    static const struct listener_protocol protocol = {
        CONTROL_REQUEST_MAX,
        "{\"ok\":false,\"error\":\"the request is longer than 8 MiB\",\"bad_request\":true}\n",
        on_line};
    server->loop = loop;
    server->listener = listener_open_local(&loop->uv, path, &protocol, server, err);
    return server->listener ? 0 : -1;
}

void server_register(struct server *server, const char *name, const char *keys,
                     void (*handle)(struct request *request), void *context)
{
    assert(server->command_count < SERVER_COMMANDS_MAX);
    server->commands[server->command_count++] =
        (struct server_command){name, keys, handle, context};
}

void server_close(struct server *server)
{
    listener_close(server->listener);
}
