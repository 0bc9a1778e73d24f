#include "protocol/nodes.h"

#include <curl/curl.h>
#include <stdlib.h>
#include <string.h>

#include "base/field.h"
#include "base/lines.h"
#include "base/memory.h"
#include "base/text.h"
#include "protocol/control.h"

#define USUAL_PORT "9723"

/* Each takes a few descriptors, of which a process usually has 1024. */
enum { NODES_MAX = 250 };

enum { REPLY_MAX = 1 << 20, TIMEOUT_SECONDS = 5 };

struct question {
    CURL *curl;
    json_t *node;
    char *reply;
    size_t size;
};

/* ---- The list ---- */

static bool has_part(CURLU *url, CURLUPart part)
{
    char *text = NULL;
    const bool has = curl_url_get(url, part, &text, 0) == CURLUE_OK;
    curl_free(text);
    return has;
}

/* The address of the node's page, which ends with a slash; or NULL. A password would be shown. */
static json_t *page_of(const char *address)
{
    const bool is_url =
        text_starts_with(address, "http://") || text_starts_with(address, "https://");
    if (!is_url && strchr(address, '/'))
        return NULL;
    char *whole = memory_printf("%s%s", is_url ? "" : "http://", address), *text = NULL;
    CURLU *url = curl_url();
    if (curl_url_set(url, CURLUPART_URL, whole, 0) == CURLUE_OK && !strpbrk(address, "@?")) {
        if (!is_url && !has_part(url, CURLUPART_PORT))
            curl_url_set(url, CURLUPART_PORT, USUAL_PORT, 0);
        curl_url_get(url, CURLUPART_URL, &text, 0);
    }
    json_t *page = NULL;
    if (text)
        page = json_sprintf("%s%s", text, text[strlen(text) - 1] == '/' ? "" : "/");
    curl_free(text);
    curl_url_cleanup(url);
    free(whole);
    return page;
}

static int parse_line(char *line, json_t *nodes, struct error *err)
{
    line[strcspn(line, "#")] = '\0';
    for (char *address; (address = strsep(&line, ", \t"));) {
        if (!*address)
            continue;
        if (json_array_size(nodes) == NODES_MAX)
            return error_set(err, ERROR_INPUT, "more than %d nodes", NODES_MAX);
        json_t *page = page_of(address);
        if (!page)
            return error_set(
                err, ERROR_INPUT,
                "\"%.64s\" is not an address such as node1, node1:9723 or http://node1/owld",
                address);
        json_array_append_new(nodes,
                              json_pack("{so so}", "address", control_text(address), "url", page));
    }
    return 0;
}

json_t *nodes_parse(const char *list, struct error *err)
{
    json_t *nodes = json_array();
    struct lines lines = {list, strlen(list)};
    int rc = 0;
    for (char *line; rc == 0 && lines_next(&lines, &line, err) > 0; free(line))
        rc = parse_line(line, nodes, err);
    if (rc == 0)
        return nodes;
    json_decref(nodes);
    return NULL;
}

/* ---- Asking ---- */

static size_t receive(char *bytes, size_t unit, size_t count, void *data)
{
    struct question *question = data;
    const size_t size = unit * count;
    if (question->size + size > REPLY_MAX)
        return 0;
    question->reply = memory_resize(question->reply, question->size + size, 1);
    memcpy(question->reply + question->size, bytes, size);
    question->size += size;
    return size;
}

/* The nodes are neighbours, so a proxy for the way out would not find them. */
static void begin(struct question *question, CURLM *multi)
{
    char *url = memory_printf("%sstatus.json", field_text(question->node, "url"));
    CURL *curl = question->curl = curl_easy_init();
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_PROXY, "");
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "owld/" OWLD_VERSION);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT, (long)TIMEOUT_SECONDS);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_FAILONERROR, 1L);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, receive);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, question);
    curl_easy_setopt(curl, CURLOPT_PRIVATE, question);
    curl_multi_add_handle(multi, curl);
    free(url);
}

static void conclude(const struct question *question, CURLcode code)
{
    json_t *status = NULL;
    if (code == CURLE_OK && question->size)
        status = json_loadb(question->reply, question->size, 0, NULL);
    if (json_is_array(json_object_get(status, "gpus")) && *field_text(status, "headline"))
        json_object_set(question->node, "status", status);
    else if (code == CURLE_OK || code == CURLE_WRITE_ERROR)
        json_object_set_new(question->node, "error",
                            json_string("its answer is not owld's status"));
    else
        json_object_set_new(question->node, "error", json_string(curl_easy_strerror(code)));
    json_decref(status);
}

static void await_all(CURLM *multi)
{
    int running = 0;
    while (curl_multi_perform(multi, &running) == CURLM_OK && running)
        curl_multi_poll(multi, NULL, 0, 1000, NULL);
    int left = 0;
    for (const CURLMsg *message; (message = curl_multi_info_read(multi, &left));) {
        void *question = NULL;
        curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &question);
        conclude(question, message->data.result);
    }
}

static json_t *sum_up(json_t *nodes)
{
    size_t down = 0, ailing = 0, gpus = 0, working = 0;
    for (size_t i = 0; i < json_array_size(nodes); i++) {
        const json_t *status = json_object_get(json_array_get(nodes, i), "status");
        const json_t *cards = json_object_get(status, "gpus");
        down += !status;
        ailing += status && !field_flag(status, "healthy");
        gpus += json_array_size(cards);
        for (size_t j = 0; j < json_array_size(cards); j++)
            working += field_is(json_array_get(cards, j), "state", "running");
    }
    struct text some_down = {""}, some_ailing = {""};
    if (down)
        some_down = text_printf(", %zu DOWN", down);
    if (ailing)
        some_ailing = text_printf(", %zu in need of attention", ailing);
    json_t *headline = json_sprintf(
        "%s%s%s; %zu of %s working", text_count((long long)json_array_size(nodes), "node").chars,
        some_down.chars, some_ailing.chars, working, text_count((long long)gpus, "GPU").chars);
    return json_pack("{so sI so}", "headline", headline, "down", (json_int_t)down, "nodes", nodes);
}

json_t *nodes_ask(json_t *nodes)
{
    const size_t count = json_array_size(nodes);
    struct question *questions = memory_new(count, sizeof *questions);
    curl_global_init(CURL_GLOBAL_DEFAULT);
    CURLM *multi = curl_multi_init();
    for (size_t i = 0; i < count; i++) {
        questions[i].node = json_array_get(nodes, i);
        begin(&questions[i], multi);
    }
    await_all(multi);
    for (size_t i = 0; i < count; i++) {
        curl_multi_remove_handle(multi, questions[i].curl);
        curl_easy_cleanup(questions[i].curl);
        free(questions[i].reply);
    }
    curl_multi_cleanup(multi);
    free(questions);
    return sum_up(nodes);
}
