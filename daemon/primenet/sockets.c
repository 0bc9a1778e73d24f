#include "daemon/primenet/sockets.h"

#include <stdlib.h>

#include "base/memory.h"

struct sockets {
    uv_timer_t timer;
    CURLM *multi; /* NULL once closed */
    void (*ended)(void *data, CURL *curl, CURLcode code);
    void *data;
};

struct watched_socket {
    uv_poll_t poll;
    curl_socket_t fd;
    struct sockets *sockets;
};

static void drive(struct sockets *sockets, curl_socket_t fd, int events)
{
    int count;
    curl_multi_socket_action(sockets->multi, fd, events, &count);
    while (sockets->multi) {
        CURLMsg *message = curl_multi_info_read(sockets->multi, &count);
        if (!message)
            break;
        sockets->ended(sockets->data, message->easy_handle, message->data.result);
    }
}

static void on_timer(uv_timer_t *timer)
{
    drive(timer->data, CURL_SOCKET_TIMEOUT, 0);
}

static int set_timer(CURLM *multi, long milliseconds, void *data)
{
    (void)multi;
    struct sockets *sockets = data;
    if (milliseconds < 0)
        return uv_timer_stop(&sockets->timer);
    return uv_timer_start(&sockets->timer, on_timer, (uint64_t)milliseconds, 0) < 0 ? -1 : 0;
}

static void on_socket(uv_poll_t *poll, int status, int ready)
{
    struct watched_socket *watched = poll->data;
    int events = 0;
    if (status < 0)
        events |= CURL_CSELECT_ERR;
    if (ready & UV_READABLE)
        events |= CURL_CSELECT_IN;
    if (ready & UV_WRITABLE)
        events |= CURL_CSELECT_OUT;
    drive(watched->sockets, watched->fd, events);
}

static void free_owner(uv_handle_t *handle)
{
    free(handle->data);
}

static int watch_socket(CURL *curl, curl_socket_t fd, int what, void *data, void *socket_data)
{
    (void)curl;
    struct sockets *sockets = data;
    struct watched_socket *watched = socket_data;
    if (what == CURL_POLL_REMOVE) {
        if (watched)
            uv_close((uv_handle_t *)&watched->poll, free_owner);
        return 0;
    }
    if (!watched) {
        watched = memory_new(1, sizeof *watched);
        *watched = (struct watched_socket){.poll.data = watched, .fd = fd, .sockets = sockets};
        if (uv_poll_init_socket(sockets->timer.loop, &watched->poll, fd) < 0) {
            free(watched); /* the request will time out */
            return 0;
        }
        curl_multi_assign(sockets->multi, fd, watched);
    }
    int events = 0;
    if (what & CURL_POLL_IN)
        events |= UV_READABLE;
    if (what & CURL_POLL_OUT)
        events |= UV_WRITABLE;
    uv_poll_start(&watched->poll, events, on_socket);
    return 0;
}

struct sockets *sockets_open(uv_loop_t *loop, CURLM *multi,
                             void (*ended)(void *data, CURL *curl, CURLcode code), void *data)
{
    struct sockets *sockets = memory_new(1, sizeof *sockets);
    *sockets = (struct sockets){.multi = multi, .ended = ended, .data = data};
    uv_timer_init(loop, &sockets->timer);
    sockets->timer.data = sockets;
    curl_multi_setopt(multi, CURLMOPT_TIMERFUNCTION, set_timer);
    curl_multi_setopt(multi, CURLMOPT_TIMERDATA, sockets);
    curl_multi_setopt(multi, CURLMOPT_SOCKETFUNCTION, watch_socket);
    curl_multi_setopt(multi, CURLMOPT_SOCKETDATA, sockets);
    return sockets;
}

void sockets_close(struct sockets *sockets)
{
    sockets->multi = NULL;
    uv_close((uv_handle_t *)&sockets->timer, free_owner);
}
