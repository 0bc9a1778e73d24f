#include "daemon/web/http.h"

#include <errno.h>
#include <microhttpd.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"

enum { CLIENTS_MAX = 128, SILENCE_SECONDS = 10 };

struct http_request {
    struct http_listener *listener;
    struct MHD_Connection *connection;
    const struct http_resource *resource;
    bool is_suspended;
    char *body; /* once it has been answered */
};

static const struct http_resource *find_resource(const struct http_listener *listener,
                                                 const char *path)
{
    for (const struct http_resource *resource = listener->resources; resource->path; resource++)
        if (strcmp(resource->path, path) == 0)
            return resource;
    return NULL;
}

/* Takes over the body. */
static enum MHD_Result respond(struct MHD_Connection *connection, unsigned status,
                               const char *content_type, char *body)
{
    const char *const headers[][2] = {
        {"Content-Type", content_type},
        {"Allow", "GET, HEAD"},
        {"Cache-Control", "no-store"},
        {"X-Content-Type-Options", "nosniff"},
        {"Content-Security-Policy", "default-src 'self'"},
    };
    struct MHD_Response *response =
        MHD_create_response_from_buffer(strlen(body), body, MHD_RESPMEM_MUST_FREE);
    for (size_t i = 0; i < COUNT_OF(headers); i++)
        MHD_add_response_header(response, headers[i][0], headers[i][1]);
    enum MHD_Result result = MHD_queue_response(connection, status, response);
    MHD_destroy_response(response);
    return result;
}

static enum MHD_Result respond_or_wait(struct http_request *request)
{
    if (!request->body) {
        request->is_suspended = true;
        MHD_suspend_connection(request->connection);
        return MHD_YES;
    }
    char *body = request->body;
    request->body = NULL;
    return respond(request->connection, MHD_HTTP_OK, request->resource->content_type, body);
}

/* The library calls it again for a request that has been suspended and resumed. */
static enum MHD_Result on_request(void *data, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *version, const char *upload,
                                  size_t *upload_size, void **request_data)
{
    (void)version, (void)upload, (void)upload_size;
    struct http_listener *listener = data;
    if (*request_data)
        return respond_or_wait(*request_data);
    if (strcmp(method, MHD_HTTP_METHOD_GET) != 0 && strcmp(method, MHD_HTTP_METHOD_HEAD) != 0)
        return respond(connection, MHD_HTTP_METHOD_NOT_ALLOWED, "text/plain",
                       memory_printf("This listener only shows things; owlctl changes them.\n"));
    const struct http_resource *resource = find_resource(listener, path);
    if (!resource)
        return respond(connection, MHD_HTTP_NOT_FOUND, "text/plain",
                       memory_printf("There is no such page; try /, /metrics or /status.json.\n"));
    if (resource->text)
        return respond(connection, MHD_HTTP_OK, resource->content_type,
                       memory_printf("%s", resource->text));

    struct http_request *request = memory_new(1, sizeof *request);
    *request = (struct http_request){listener, connection, resource};
    *request_data = request;
    resource->serve(request, listener->data);
    return respond_or_wait(request);
}

static void on_request_over(void *data, struct MHD_Connection *connection, void **request_data,
                            enum MHD_RequestTerminationCode reason)
{
    (void)data, (void)connection, (void)reason;
    struct http_request *request = *request_data;
    if (request)
        free(request->body);
    free(request);
}

/* The library does what it can without waiting, and says when it is next due. */
static void on_due(uv_timer_t *timer)
{
    struct http_listener *listener = timer->data;
    MHD_UNSIGNED_LONG_LONG due_ms = 0;
    MHD_run(listener->server);
    if (MHD_get_timeout(listener->server, &due_ms) == MHD_YES)
        uv_timer_start(timer, on_due, due_ms + 1, 0);
}

void http_answer(struct http_request *request, char *body)
{
    request->body = body;
    if (!request->is_suspended)
        return;
    MHD_resume_connection(request->connection);
    uv_timer_start(&request->listener->timer, on_due, 0, 0);
}

static void on_traffic(uv_poll_t *poll, int status, int events)
{
    (void)status, (void)events;
    struct http_listener *listener = poll->data;
    on_due(&listener->timer);
}

/* The library could make the socket, but would not say why it failed. */
static int listen_on(const struct sockaddr_storage *address, struct error *err)
{
    int fd = socket(address->ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return error_sys(err, errno, "make a socket");
    const int yes = 1, no = 0;
    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
    if (address->ss_family == AF_INET6)
        setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &no, sizeof no);
    if (bind(fd, (const struct sockaddr *)address, sizeof *address) < 0 ||
        listen(fd, SOMAXCONN) < 0) {
        error_sys(err, errno, "listen on its port");
        close(fd);
        return -1;
    }
    return fd;
}

int http_listen(struct http_listener *listener, struct loop *loop,
                const struct sockaddr_storage *address, struct error *err)
{
    int fd = listen_on(address, err);
    if (fd < 0)
        return -1;
    /* clang-format off */
    listener->server = MHD_start_daemon(
        MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME, 0, NULL, NULL, on_request, listener,
        MHD_OPTION_LISTEN_SOCKET, fd,
        MHD_OPTION_NOTIFY_COMPLETED, on_request_over, NULL,
        MHD_OPTION_CONNECTION_LIMIT, (unsigned)CLIENTS_MAX,
        MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)SILENCE_SECONDS,
        MHD_OPTION_END);
    /* clang-format on */
    if (!listener->server)
        return error_set(err, ERROR_SYSTEM, "libmicrohttpd does not start");

    listener->poll.data = listener->timer.data = listener;
    uv_timer_init(&loop->uv, &listener->timer);
    uv_poll_init(&loop->uv, &listener->poll,
                 MHD_get_daemon_info(listener->server, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd);
    uv_poll_start(&listener->poll, UV_READABLE, on_traffic);
    return 0;
}

void http_stop_listening(struct http_listener *listener)
{
    /* MHD_stop_daemon would abort if a request still awaited its answer. */
    if (listener->server)
        close(MHD_quiesce_daemon(listener->server));
}
