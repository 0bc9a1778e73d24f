#include "daemon/control/listener.h"

#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>
#include <unistd.h>

#include "base/memory.h"

enum { CLIENTS_MAX = 64, READ_SIZE = 64 << 10 };

struct listener {
    uv_pipe_t *socket; /* NULL while it takes no clients */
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

void connection_answer(struct connection *connection, char *text, size_t size)
{
    connection->awaits_answer = false;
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
    if (got > 0)
        connection->size += (size_t)got;
    TAILQ_REMOVE(&connection->listener->clients, connection, link);
    TAILQ_INSERT_TAIL(&connection->listener->clients, connection, link);
    serve(connection);
}

/* Returns the offset of the next newline in the input, or its size if there is none. */
static size_t find_newline(struct connection *connection)
{
    while (connection->searched < connection->size &&
           connection->input[connection->searched] != '\n')
        connection->searched++;
    return connection->searched;
}

static void serve(struct connection *connection)
{
    const struct listener *listener = connection->listener;
    const struct listener_protocol *protocol = listener->protocol;
    const size_t start = connection->start, end = find_newline(connection), length = end - start;
    const bool has_newline = end < connection->size;

    if (length > protocol->line_max) {
        uv_read_stop(&connection->socket.stream);
        connection->then_close = true;
        connection_answer(connection, memory_printf("%s", protocol->too_long),
                          strlen(protocol->too_long));
    } else if (has_newline || (connection->at_end && length)) {
        uv_read_stop(&connection->socket.stream);
        connection->start = connection->searched = end + has_newline;
        connection->awaits_answer = true;
        protocol->on_line(connection, listener->data, connection->input + start, length);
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
    uv_pipe_init(socket->loop, &connection->socket.pipe, 0);
    connection->socket.handle.data = connection;
    connection->listener = listener;
    TAILQ_INSERT_TAIL(&listener->clients, connection, link);
    listener->client_count++;
    connection->at_end = uv_accept(socket, &connection->socket.stream) < 0;
    serve(connection);
}

static void on_socket_closed(uv_handle_t *handle)
{
    free(handle);
}

void listener_close(struct listener *listener)
{
    if (listener->socket)
        uv_close((uv_handle_t *)listener->socket, on_socket_closed);
    listener->socket = NULL;
}

int listener_take(struct listener *listener, uv_loop_t *loop, int fd, struct error *err)
{
    listener_close(listener);
    listener->socket = memory_new(1, sizeof *listener->socket);
    uv_pipe_init(loop, listener->socket, 0);
    listener->socket->data = listener;
    int code = uv_pipe_open(listener->socket, fd);
    if (code < 0)
        close(fd);
    else
        code = uv_listen((uv_stream_t *)listener->socket, SOMAXCONN, on_client);
    if (code < 0)
        return error_sys(err, -code, "listen on a socket");
    return 0;
}

struct listener *listener_new(const struct listener_protocol *protocol, void *data)
{
    struct listener *listener = memory_new(1, sizeof *listener);
    listener->protocol = protocol;
    listener->data = data;
    TAILQ_INIT(&listener->clients);
    return listener;
}
