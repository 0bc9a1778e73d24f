/* sockets.h: lets libuv's loop wait on libcurl's sockets and timeouts. */
#pragma once

#include <curl/curl.h>
#include <uv.h>

struct sockets;

/* Drives the transfers of `multi`, and calls ended(data, ...) for each that ends. */
struct sockets *sockets_open(uv_loop_t *loop, CURLM *multi,
                             void (*ended)(void *data, CURL *curl, CURLcode code), void *data);

/* Call it once `multi` has been cleaned up. The loop must run on to free it. */
void sockets_close(struct sockets *sockets);
