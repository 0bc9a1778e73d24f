#include "daemon/control/web.h"

#include <errno.h>
#include <microhttpd.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"

enum { CLIENTS_MAX = 256, SILENCE_SECONDS = 10 };

static const struct web_resource *find_resource(const struct web *web, const char *path)
{
    const struct web_resource *resource = web->resources;
    while (resource->path && strcmp(resource->path, path) != 0)
        resource++;
    return resource;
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

static enum MHD_Result on_request(void *data, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *version, const char *upload,
                                  size_t *upload_size, void **request_data)
{
    (void)version, (void)upload, (void)upload_size, (void)request_data;
    const struct web *web = data;
    if (strcmp(method, MHD_HTTP_METHOD_GET) != 0 && strcmp(method, MHD_HTTP_METHOD_HEAD) != 0)
        return respond(connection, MHD_HTTP_METHOD_NOT_ALLOWED, "text/plain",
                       memory_printf("This listener only shows things; owlctl changes them.\n"));
    const struct web_resource *resource = find_resource(web, path);
    return respond(connection, MHD_HTTP_OK, resource->content_type, resource->print(web->data));
}

/* The library does what it can without waiting, and says when it is next due. */
static void on_due(uv_timer_t *timer)
{
    struct web *web = timer->data;
    MHD_UNSIGNED_LONG_LONG due_ms = 0;
    MHD_run(web->server);
    if (MHD_get_timeout(web->server, &due_ms) == MHD_YES)
        uv_timer_start(timer, on_due, due_ms + 1, 0);
}

static void on_traffic(uv_poll_t *poll, int status, int events)
{
    (void)status, (void)events;
    struct web *web = poll->data;
    on_due(&web->timer);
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

int web_open(struct web *web, struct loop *loop, const struct sockaddr_storage *address,
             struct error *err)
{
    int fd = listen_on(address, err);
    if (fd < 0)
        return -1;
    /* clang-format off */
    web->server = MHD_start_daemon(MHD_USE_EPOLL, 0, NULL, NULL, on_request, web,
                                   MHD_OPTION_LISTEN_SOCKET, fd,
                                   MHD_OPTION_CONNECTION_LIMIT, (unsigned)CLIENTS_MAX,
                                   MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)SILENCE_SECONDS,
                                   MHD_OPTION_END);
    /* clang-format on */
    if (!web->server)
        return error_set(err, ERROR_SYSTEM, "libmicrohttpd does not start");

    web->poll.data = web->timer.data = web;
    uv_timer_init(&loop->uv, &web->timer);
    uv_poll_init(&loop->uv, &web->poll,
                 MHD_get_daemon_info(web->server, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd);
    uv_poll_start(&web->poll, UV_READABLE, on_traffic);
    return 0;
}

void web_close(struct web *web)
{
    if (!web->server)
        return;
    uv_poll_stop(&web->poll);
    uv_timer_stop(&web->timer);
    MHD_stop_daemon(web->server);
    web->server = NULL;
}
