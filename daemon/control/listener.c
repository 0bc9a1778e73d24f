#include "daemon/control/listener.h"

#include <errno.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/store.h"
#include "protocol/control.h"

enum { CLIENTS_MAX = 64, BACKLOG = 128, READ_SIZE = 64 << 10 };

struct listener {
    union uv_any_handle socket;
    const struct listener_protocol *protocol;
    void *data;
    TAILQ_HEAD(, connection) clients; /* the longest silent first */
    size_t client_count;
};

/* It reads until it has a line, waits for the answer, writes that, and only then reads on. */
struct connection {
    union uv_any_handle socket;
    uv_write_t write;
    struct listener *listener;
    TAILQ_ENTRY(connection) link;

    char *input, *output;
    size_t start, searched, size, capacity; /* of the input; no newline lies in [start, searched) */
    bool at_end, awaits_answer, then_close, closed;
};

static void serve(struct connection *connection);

static void free_if_unused(struct connection *connection)
{
    if (connection->closed && !connection->awaits_answer) {
        free(connection->input);
        free(connection);
    }
}

static void on_closed(uv_handle_t *handle)
{
    struct connection *connection = handle->data;
    connection->closed = true;
    free_if_unused(connection);
}

static void hang_up(struct connection *connection)
{
    if (uv_is_closing(&connection->socket.handle))
        return;
    TAILQ_REMOVE(&connection->listener->clients, connection, link);
    connection->listener->client_count--;
    uv_close(&connection->socket.handle, on_closed);
}

static void on_written(uv_write_t *write, int status)
{
    struct connection *connection = write->handle->data;
    free(connection->output);
    if (status < 0 || connection->then_close || uv_is_closing(&connection->socket.handle))
        hang_up(connection);
    else
        serve(connection);
}

void connection_answer(struct connection *connection, char *text, size_t size, bool then_close)
{
    connection->awaits_answer = false;
    connection->then_close = then_close;
    connection->output = text;
    uv_buf_t buffer = {text, size};
    if (!uv_is_closing(&connection->socket.handle) &&
        uv_write(&connection->write, &connection->socket.stream, &buffer, 1, on_written) == 0)
        return;
    free(text);
    hang_up(connection);
    free_if_unused(connection);
}

static void make_room(uv_handle_t *handle, size_t suggested, uv_buf_t *buffer)
{
    (void)suggested;
    struct connection *connection = handle->data;
    if (connection->start) {
        connection->size -= connection->start;
        connection->searched -= connection->start;
        memmove(connection->input, connection->input + connection->start, connection->size);
        connection->start = 0;
    }
    if (!connection->size || connection->capacity < connection->size + READ_SIZE) {
        connection->capacity = connection->size + connection->size / 4 + READ_SIZE;
        connection->input = memory_resize(connection->input, connection->capacity, 1);
    }
    *buffer = (uv_buf_t){connection->input + connection->size, READ_SIZE};
}

static void on_read(uv_stream_t *stream, ssize_t got, const uv_buf_t *buffer)
{
    (void)buffer;
    struct connection *connection = stream->data;
    connection->at_end = got < 0;
    connection->size += got < 0 ? 0 : (size_t)got;
    TAILQ_REMOVE(&connection->listener->clients, connection, link);
    TAILQ_INSERT_TAIL(&connection->listener->clients, connection, link);
    serve(connection);
}

static void serve(struct connection *connection)
{
    const struct listener *listener = connection->listener;
    size_t unsearched = connection->size - connection->searched, start = connection->start;
    const char *newline =
        unsearched ? memchr(connection->input + connection->searched, '\n', unsearched) : NULL;
    size_t length = (newline ? (size_t)(newline - connection->input) : connection->size) - start;
    connection->searched = newline ? start + length + 1 : connection->size;

    if (length > listener->protocol->line_max) {
        uv_read_stop(&connection->socket.stream);
        connection_answer(connection, memory_printf("%s", listener->protocol->too_long),
                          strlen(listener->protocol->too_long), true);
    } else if (newline || (connection->at_end && length)) {
        uv_read_stop(&connection->socket.stream);
        connection->start = connection->searched;
        connection->awaits_answer = true;
        listener->protocol->on_line(connection, listener->data, connection->input + start, length);
    } else if (connection->at_end) {
        hang_up(connection);
    } else {
        uv_read_start(&connection->socket.stream, make_room, on_read);
    }
}

static void displace_one(struct listener *listener)
{
    struct connection *silent = TAILQ_FIRST(&listener->clients);
    while (silent && silent->awaits_answer)
        silent = TAILQ_NEXT(silent, link);
    hang_up(silent ? silent : TAILQ_FIRST(&listener->clients));
}

static void on_client(uv_stream_t *socket, int status)
{
    struct listener *listener = socket->data;
    if (status < 0)
        return;
    if (listener->client_count == CLIENTS_MAX)
        displace_one(listener);

    struct connection *connection = memory_new(1, sizeof *connection);
    if (socket->type == UV_TCP)
        uv_tcp_init(socket->loop, &connection->socket.tcp);
    else
        uv_pipe_init(socket->loop, &connection->socket.pipe, 0);
    connection->socket.handle.data = connection;
    connection->listener = listener;
    TAILQ_INSERT_TAIL(&listener->clients, connection, link);
    listener->client_count++;
    connection->at_end = uv_accept(socket, &connection->socket.stream) < 0;
    serve(connection);
}

static struct listener *listener_new(const struct listener_protocol *protocol, void *data)
{
    struct listener *listener = memory_new(1, sizeof *listener);
    listener->socket.handle.data = listener;
    listener->protocol = protocol;
    listener->data = data;
    TAILQ_INIT(&listener->clients);
    return listener;
}

/* `code` is libuv's answer to the bind. */
static struct listener *start_listening(struct listener *listener, int code, const char *name,
                                        struct error *err)
{
    if (code == 0 && (code = uv_listen(&listener->socket.stream, BACKLOG, on_client)) == 0)
        return listener;
    error_sys(err, -code, "listen on %s", name);
    listener_close(listener);
    return NULL;
}

static int clear_path(const char *path, struct error *err)
{
    int fd = control_connect(path, err);
    if (fd >= 0) {
        close(fd);
        return error_set(
            err, ERROR_SYSTEM,
            "another owld listens on %s; stop that one, or give this one its own --socket", path);
    }
    if (err->kind == ERROR_INPUT)
        return -1;
    struct stat status;
    if (lstat(path, &status) == 0) {
        if (!S_ISSOCK(status.st_mode))
            return error_set(err, ERROR_INPUT, "%s is there already, and is not a socket", path);
        if (err->code != ECONNREFUSED)
            return -1;
        return unlink(path) < 0 ? error_sys(err, errno, "remove the stale socket %s", path) : 0;
    }
    char *copy = memory_printf("%s", path);
    fd = store_open_path(dirname(copy), err);
    free(copy);
    return fd < 0 ? -1 : close(fd);
}

struct listener *listener_open_local(uv_loop_t *loop, const char *path,
                                     const struct listener_protocol *protocol, void *data,
                                     struct error *err)
{
    if (clear_path(path, err) < 0)
        return NULL;
    struct listener *listener = listener_new(protocol, data);
    uv_pipe_init(loop, &listener->socket.pipe, 0);
    int code = uv_pipe_bind(&listener->socket.pipe, path);
    if (code == 0 && chmod(path, 0660) < 0) /* nobody can connect until it listens */
        code = -errno;
    return start_listening(listener, code, path, err);
}

struct listener *listener_open_tcp(uv_loop_t *loop, const struct sockaddr *address,
                                   const struct listener_protocol *protocol, void *data,
                                   struct error *err)
{
    struct listener *listener = listener_new(protocol, data);
    uv_tcp_init(loop, &listener->socket.tcp);
    return start_listening(listener, uv_tcp_bind(&listener->socket.tcp, address, 0), "its port",
                           err);
}

/* Its clients still point to it, so it stays until the process ends. */
void listener_close(struct listener *listener)
{
    if (listener)
        uv_close(&listener->socket.handle, NULL);
}
