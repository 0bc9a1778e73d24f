#include "daemon/web/site.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/task.h"
#include "daemon/control/describe.h"
#include "daemon/schedule/forecast.h"
#include "daemon/web/recent.h"
#include "protocol/nodes.h"

enum { QUEUED_JOBS_SHOWN = 10 };

extern const char page_html[], page_css[], page_js[];

struct detailing {
    struct errand errand;
    struct http_request *request;
    json_t *details;
    char *text;
};

struct asking {
    json_t *nodes;
    char *text;
};

/* Takes over the value. */
static char *encode(json_t *value)
{
    char *text = json_dumps(value, JSON_COMPACT | JSON_REAL_PRECISION(9));
    json_decref(value);
    return text;
}

static void serve_metrics(struct http_request *request, void *data)
{
    const struct site *site = data;
    http_answer(request, site->metrics(site->status));
}

static void serve_status(struct http_request *request, void *data)
{
    const struct site *site = data;
    http_answer(request, encode(site->report(site->status)));
}

static json_t *head_of_queue(struct cards *cards)
{
    double busy[DEVICES_MAX];
    forecast_queue(cards, busy);
    json_t *jobs = json_array();
    const struct job *job = NULL;
    TAILQ_FOREACH (job, &cards->queue->waiting, link) {
        if (json_array_size(jobs) == QUEUED_JOBS_SHOWN)
            break;
        if (!job->begun && job_is_waiting(job))
            json_array_append_new(jobs, describe_waiting(cards, job));
    }
    return jobs;
}

static void add_history(struct errand *errand, struct database *database)
{
    struct detailing *detailing = (struct detailing *)errand;
    recent_read(database, detailing->details);
    detailing->text = encode(detailing->details);
}

static void send_details(struct errand *errand)
{
    struct detailing *detailing = (struct detailing *)errand;
    http_answer(detailing->request, detailing->text);
    free(detailing);
}

static void serve_details(struct http_request *request, void *data)
{
    struct site *site = data;
    struct detailing *detailing = memory_new(1, sizeof *detailing);
    *detailing = (struct detailing){{add_history, send_details}, request};
    detailing->details = json_pack("{so so}", "queue", head_of_queue(site->cards), "trends",
                                   trends_to_json(site->trends, site->cards));
    history_run(site->history, &detailing->errand);
}

static void ask_nodes(void *data)
{
    struct asking *asking = data;
    asking->text = encode(nodes_ask(asking->nodes));
}

/* The daemon asks, rather than the browser, so that no listener need open itself to other sites'
 * scripts. All who are waiting share one round of questions. */
static void serve_nodes(struct http_request *request, void *data)
{
    struct site *site = data;
    if (!*site->cards->config->nodes) {
        http_answer(request, encode(json_pack("{s[]}", "nodes")));
        return;
    }
    site->askers = memory_grow(site->askers, site->asker_count, sizeof *site->askers);
    site->askers[site->asker_count++] = request;
    if (site->asking)
        return;
    struct error impossible; /* the configuration has been checked */
    struct asking *asking = memory_new(1, sizeof *asking);
    asking->nodes = nodes_parse(site->cards->config->nodes, &impossible);
    site->asking = task_start(ask_nodes, asking);
}

static void update(void *data)
{
    struct site *site = data;
    trends_update(site->trends, site->cards);
    if (!site->asking || !task_is_done(site->asking))
        return;
    struct asking *asking = task_join(site->asking);
    for (size_t i = 0; i < site->asker_count; i++)
        http_answer(site->askers[i], memory_printf("%s", asking->text));
    free(asking->text);
    free(asking);
    free(site->askers);
    site->asking = NULL;
    site->askers = NULL;
    site->asker_count = 0;
}

int site_open(struct site *site, struct error *err)
{
    static const struct http_resource resources[] = {
        {"/metrics", "text/plain; version=0.0.4; charset=utf-8", .serve = serve_metrics},
        {"/status.json", "application/json", .serve = serve_status},
        {"/details.json", "application/json", .serve = serve_details},
        {"/nodes.json", "application/json", .serve = serve_nodes},
        {"/", "text/html; charset=utf-8", page_html},
        {"/page.css", "text/css; charset=utf-8", page_css},
        {"/page.js", "text/javascript; charset=utf-8", page_js},
        {0},
    };
    const char *where = site->cards->config->metrics_listen;
    if (!*where)
        return 0;
    struct sockaddr_storage address = {0};
    site->listener = (struct http_listener){resources, site};
    if (config_parse_address(where, &address, err) < 0 ||
        http_listen(&site->listener, site->cards->loop, &address, err) < 0)
        return error_context(err, "metrics_listen = %s", where);
    site->trends = memory_new(1, sizeof *site->trends);
    loop_watch(site->cards->loop, update, site);
    return 0;
}

void site_close(struct site *site)
{
    http_stop_listening(&site->listener);
}
