/* http.h: HTTPS requests by libcurl, on the event loop.
 *
 * Certificates are verified and the usual proxy variables apply. Plain HTTP goes only to this
 * machine, and never through a proxy. No redirect leads out of the domain that was asked. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <uv.h>

/* All of it is copied. Queries and forms are flat objects of strings and integers. */
struct http_request {
    const char *url;
    const char *path; /* if not NULL, appended to the URL's */
    json_t *query;    /* if not NULL, added to the URL's */
    json_t *form;     /* if not NULL, posted */
    struct http_part {
        const char *name, *file_name; /* with a name, the form is multipart and has this part */
        const void *data;
        size_t size;
    } part;

    size_t reply_limit;
    double timeout_seconds;
    uint64_t bytes_per_second; /* the most to send; 0 for no limit */
    const char *ca_file;       /* NULL for the system's certificates */
};

struct http_reply {
    const char *failure; /* NULL if a whole reply came, whatever its status */
    bool delivered;      /* whether the server may have seen the request */
    long status;
    double retry_after_seconds;
    const char *body; /* followed by a NUL */
    size_t size;
};

struct http;

struct http *http_open(uv_loop_t *loop);

/* Abandons the requests in flight, without calling back. The loop must run on to free it. */
void http_close(struct http *http);

/* Calls `done` once, later, from the loop. The reply lasts as long as that call. */
void http_send(struct http *http, const struct http_request *request,
               void (*done)(void *data, const struct http_reply *reply), void *data);
