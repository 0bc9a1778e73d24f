#include "daemon/primenet/http.h"

#include <curl/curl.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

#include "base/memory.h"
#include "daemon/config/url.h"
#include "daemon/primenet/authorities.h"
#include "daemon/primenet/query.h"
#include "daemon/primenet/sockets.h"

enum { REDIRECTS_MAX = 5 };

struct transfer {
    LIST_ENTRY(transfer) link;
    CURL *curl;
    curl_mime *mime;
    char *url;
    unsigned redirects;
    char *body;
    size_t size, capacity, limit;
    bool too_long;
    void (*done)(void *data, const struct http_reply *reply);
    void *data;
};

struct http {
    CURLM *multi;
    struct sockets *sockets;
    char *authorities; /* NULL for libcurl's own */
    LIST_HEAD(, transfer) transfers;
};

static void set_url(struct transfer *transfer, const struct http_request *request)
{
    transfer->url = query_url(request->url, request->path, request->query);
    curl_easy_setopt(transfer->curl, CURLOPT_URL, transfer->url);
    if (strncasecmp(transfer->url, "http:", 5) == 0)
        curl_easy_setopt(transfer->curl, CURLOPT_PROXY, "");
}

static void set_body(struct transfer *transfer, const struct http_request *request)
{
    if (request->part.name) {
        transfer->mime = curl_mime_init(transfer->curl);
        const char *name;
        json_t *value;
        json_object_foreach (request->form, name, value) {
            curl_mimepart *field = curl_mime_addpart(transfer->mime);
            char *text = query_value(value);
            curl_mime_name(field, name);
            curl_mime_data(field, text, CURL_ZERO_TERMINATED);
            free(text);
        }
        curl_mimepart *part = curl_mime_addpart(transfer->mime);
        curl_mime_name(part, request->part.name);
        curl_mime_filename(part, request->part.file_name);
        curl_mime_data(part, request->part.data, request->part.size);
        curl_easy_setopt(transfer->curl, CURLOPT_MIMEPOST, transfer->mime);
    } else if (request->form) {
        char *form = query_encode(request->form);
        curl_easy_setopt(transfer->curl, CURLOPT_COPYPOSTFIELDS, form);
        free(form);
    }
}

static size_t receive(char *bytes, size_t one, size_t count, void *data)
{
    struct transfer *transfer = data;
    count *= one;
    transfer->too_long = count > transfer->limit - transfer->size;
    if (transfer->too_long)
        return 0;
    if (transfer->size + count >= transfer->capacity) {
        transfer->capacity = 2 * (transfer->size + count) + 1;
        transfer->body = memory_resize(transfer->body, transfer->capacity, 1);
    }
    memcpy(transfer->body + transfer->size, bytes, count);
    transfer->size += count;
    return count;
}

void http_send(struct http *http, const struct http_request *request,
               void (*done)(void *data, const struct http_reply *reply), void *data)
{
    CURL *curl = curl_easy_init();
    if (!curl)
        abort(); /* out of memory */
    struct transfer *transfer = memory_new(1, sizeof *transfer);
    *transfer = (struct transfer){.curl = curl,
                                  .body = memory_new(1, 1),
                                  .capacity = 1,
                                  .limit = request->reply_limit,
                                  .done = done,
                                  .data = data};
    set_url(transfer, request);
    set_body(transfer, request);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "owld/" OWLD_VERSION);
    curl_easy_setopt(curl, CURLOPT_PRIVATE, transfer);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, receive);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, transfer);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, (long)ceil(1000 * request->timeout_seconds));
    curl_easy_setopt(curl, CURLOPT_MAX_SEND_SPEED_LARGE, (curl_off_t)request->bytes_per_second);
    /* When a kept connection dies, libcurl silently repeats the request, and a repeated request
     * for work would reserve a second exponent unnoticed. */
    curl_easy_setopt(curl, CURLOPT_FORBID_REUSE, 1L);
#if LIBCURL_VERSION_NUM >= 0x075700
    /* Otherwise a request that times out in a name lookup holds up the loop until that ends. */
    curl_easy_setopt(curl, CURLOPT_QUICK_EXIT, 1L);
#endif
    if (request->ca_file)
        curl_easy_setopt(curl, CURLOPT_CAINFO, request->ca_file);
    else if (http->authorities)
        curl_easy_setopt(curl, CURLOPT_CAINFO, http->authorities);
    /* Given a bundle alone, libcurl parses it once, instead of on the loop for each request. */
    if (request->ca_file || curl_version_info(CURLVERSION_NOW)->cainfo)
        curl_easy_setopt(curl, CURLOPT_CAPATH, NULL);
    LIST_INSERT_HEAD(&http->transfers, transfer, link);
    curl_multi_add_handle(http->multi, curl);
}

static void transfer_free(struct transfer *transfer)
{
    curl_easy_cleanup(transfer->curl);
    curl_mime_free(transfer->mime);
    free(transfer->url);
    free(transfer->body);
    free(transfer);
}

static bool follow_redirect(struct http *http, struct transfer *transfer)
{
    char *location = NULL;
    curl_easy_getinfo(transfer->curl, CURLINFO_REDIRECT_URL, &location);
    if (!location || ++transfer->redirects > REDIRECTS_MAX)
        return false;
    char *next = url_confine(location, transfer->url);
    if (!next)
        return false;
    curl_easy_setopt(transfer->curl, CURLOPT_URL, next);
    free(next);
    transfer->size = 0;
    curl_multi_add_handle(http->multi, transfer->curl);
    return true;
}

static void finish(void *data, CURL *curl, CURLcode code)
{
    struct http *http = data;
    char *owner;
    curl_easy_getinfo(curl, CURLINFO_PRIVATE, &owner);
    struct transfer *transfer = (struct transfer *)owner;
    curl_multi_remove_handle(http->multi, transfer->curl);
    if (code == CURLE_OK && follow_redirect(http, transfer))
        return;

    long request_bytes = 0;
    curl_off_t retry_after = 0;
    curl_easy_getinfo(transfer->curl, CURLINFO_REQUEST_SIZE, &request_bytes);
    curl_easy_getinfo(transfer->curl, CURLINFO_RETRY_AFTER, &retry_after);
    transfer->body[transfer->size] = 0;
    struct http_reply reply = {
        .delivered = code == CURLE_OK || request_bytes > 0 || transfer->redirects,
        .retry_after_seconds = (double)retry_after,
        .body = transfer->body,
        .size = transfer->size,
    };
    curl_easy_getinfo(transfer->curl, CURLINFO_RESPONSE_CODE, &reply.status);
    if (code != CURLE_OK)
        reply.failure = transfer->too_long ? "the reply is too long" : curl_easy_strerror(code);

    LIST_REMOVE(transfer, link);
    transfer->done(transfer->data, &reply);
    transfer_free(transfer);
}

struct http *http_open(uv_loop_t *loop)
{
    struct http *http = memory_new(1, sizeof *http);
    if (curl_global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK)
        http->multi = curl_multi_init();
    if (!http->multi)
        abort(); /* out of memory */
    http->sockets = sockets_open(loop, http->multi, finish, http);
    http->authorities = authorities_in_place_of(curl_version_info(CURLVERSION_NOW)->cainfo);
    return http;
}

void http_close(struct http *http)
{
    for (struct transfer *transfer = LIST_FIRST(&http->transfers), *next; transfer;
         transfer = next) {
        next = LIST_NEXT(transfer, link);
        curl_multi_remove_handle(http->multi, transfer->curl);
        transfer_free(transfer);
    }
    curl_multi_cleanup(http->multi);
    sockets_close(http->sockets);
    free(http->authorities);
    free(http);
}
