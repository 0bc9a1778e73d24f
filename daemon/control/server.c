#include "daemon/control/server.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "base/field.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/text.h"
#include "daemon/control/listener.h"
#include "protocol/control.h"

static const double check_interval = 1;

/* A look at the socket's file, on the thread pool. */
struct file_check {
    struct server *server;
    struct socket_file file;
    bool in_place;
    int new_socket; /* if it was not; or -1, with the error */
    struct error err;
};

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
    const char *name = field_text(request->fields, "command");
    for (size_t i = 0; i < server->command_count; i++) {
        if (strcmp(name, server->commands[i].name) == 0) {
            dispatch(request, &server->commands[i]);
            return;
        }
    }
    request_refuse(request, "unknown command \"%.64s\"", name);
}

static void check_file(void *data)
{
    struct file_check *check = data;
    check->in_place = socket_file_is_in_place(&check->file);
    if (!check->in_place)
        check->new_socket = socket_file_bind(&check->file, &check->err);
}

static void take_new_socket(struct server *server, struct file_check *check)
{
    int rc = -1;
    if (check->new_socket >= 0)
        rc = listener_take(server->listener, &server->loop->uv, check->new_socket, &check->err);
    if (rc == 0)
        log_notice("the control socket %s was gone, and has been made again", server->file.path);
    else if (!server->lost_file)
        log_error("the control socket is gone, and cannot be made again: %s\n"
                  "  The work goes on, and owld keeps trying.",
                  check->err.text);
    server->file = check->file;
    server->lost_file = rc < 0;
}

static void on_file_checked(void *data)
{
    struct file_check *check = data;
    struct server *server = check->server;
    server->checking_file = false;
    server->next_check = loop_now(server->loop) + check_interval;
    if (!check->in_place)
        take_new_socket(server, check);
    free(check);
}

static void watch_file(void *data)
{
    struct server *server = data;
    struct loop *loop = server->loop;
    if (server->checking_file || loop->stopping || loop_now(loop) < server->next_check)
        return;
    struct file_check *check = memory_new(1, sizeof *check);
    *check = (struct file_check){server, server->file};
    server->checking_file = true;
    loop_offload(loop, check_file, on_file_checked, check);
}

int server_open(struct server *server, struct loop *loop, const char *path, struct error *err)
{
    static const struct listener_protocol protocol = {
        CONTROL_REQUEST_MAX,
        "{\"ok\":false,\"error\":\"the request is longer than 8 MiB\",\"bad_request\":true}\n",
        on_line};
    server->loop = loop;
    server->file.path = path;
    server->listener = listener_new(&protocol, server);
    int fd = socket_file_bind(&server->file, err);
    if (fd < 0 || listener_take(server->listener, &loop->uv, fd, err) < 0)
        return -1;
    loop_watch(loop, watch_file, server);
    return 0;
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
    socket_file_remove(&server->file);
    listener_close(server->listener);
}
