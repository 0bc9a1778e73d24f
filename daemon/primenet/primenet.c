/* The lanes, the timer that runs them, and what the rest of the daemon sees. */
#include "daemon/primenet/primenet.h"

#include <math.h>
#include <stdlib.h>

#include "base/log.h"
#include "base/memory.h"
#include "daemon/primenet/account.h"
#include "daemon/primenet/assignments.h"
#include "daemon/primenet/cert.h"
#include "daemon/primenet/outbox.h"
#include "daemon/primenet/tf1g.h"
#include "daemon/primenet/upkeep.h"
#include "daemon/primenet/upload.h"

/* Looking takes time in proportion to the queue, so a burst of changes gets one look. */
#define WAKE_SECONDS 0.05

/* Time alone makes check-ins and fetches due. */
enum { LOOK_SECONDS = 1, SYNC_WAIT_SECONDS = 20 };

/* Enough for a GPU to build its kernels and open the job that it had. */
enum { OPENING_SECONDS = 300 };

struct sync_waiter {
    STAILQ_ENTRY(sync_waiter) link;
    completion *done;
    void *data;
    double since;
};

static const struct step *const transactions[] = {
    &step_set_options, &step_recover, &step_report,   &step_give_back, &step_reserve,
    &step_fetch_cert,  &step_fetch,   &step_check_in, &step_settle,    NULL,
};
static const struct step *const uploads[] = {&step_upload, NULL};
static const struct step *const certs[] = {&step_cert_start, NULL};
static const struct step *const tf1g[] = {&step_tf1g_submit, &step_tf1g_release, &step_tf1g_recover,
                                          &step_tf1g_fetch, NULL};

static const struct lane *troubled_lane(const struct primenet *client)
{
    for (size_t i = 0; i < LANE_COUNT; i++)
        if (client->lanes[i].trouble[0])
            return &client->lanes[i];
    return NULL;
}

static int describe_round(const struct primenet *client, double since, struct error *err)
{
    const struct lane *troubled = troubled_lane(client);
    if (troubled)
        return error_set(err, ERROR_SYSTEM, "%s: %s", troubled->server, troubled->trouble);
    if (client->lanes[LANE_TRANSACTIONS].last_contact < since)
        return error_set(err, ERROR_SYSTEM, "PrimeNet has not answered yet");
    return 0;
}

/* An upload may take hours, so no one waits for that. */
static void answer_waiters(struct primenet *client)
{
    bool talking = client->network.http &&
                   (client->lanes[LANE_TRANSACTIONS].step || client->lanes[LANE_TF1G].step);
    struct sync_waiter *waiter;
    while ((waiter = STAILQ_FIRST(&client->waiters)) &&
           (!talking || loop_now(client->loop) > waiter->since + SYNC_WAIT_SECONDS)) {
        struct error err;
        STAILQ_REMOVE_HEAD(&client->waiters, link);
        waiter->done(waiter->data, describe_round(client, waiter->since, &err) < 0 ? &err : NULL);
        free(waiter);
    }
}

static void look(uv_timer_t *timer)
{
    struct primenet *client = timer->data;
    for (size_t i = 0; i < LANE_COUNT && client->config->user[0]; i++) {
        struct lane *lane = &client->lanes[i];
        if (i == LANE_TRANSACTIONS || (client->identity.loaded && !client->identity.obsolete))
            lane_run(lane);
        if (lane->retry_at > loop_now(client->loop))
            network_look_in(&client->network, lane->retry_at - loop_now(client->loop));
    }
    network_look_in(&client->network, LOOK_SECONDS);
    answer_waiters(client);
}

void primenet_sync(struct primenet *client, completion *done, void *data)
{
    if (!client->network.http) {
        if (done)
            done(data, &(struct error){ERROR_SYSTEM, .text = "owld is starting or stopping"});
        return;
    }
    for (size_t i = 0; i < LANE_COUNT; i++)
        lane_reset(&client->lanes[i]);
    for (size_t i = 0; i < client->cards->count; i++) {
        struct remote_worker *worker = &client->workers[i];
        worker->preference_sent = worker->uses_alternative = false;
        worker->fetch_at = worker->empty_replies = 0;
    }
    client->identity.unsaved |= client->identity.obsolete;
    client->registered = client->options_sent = client->identity.obsolete = false;
    client->forecast_at = client->cert_at = client->tf1g_submit_at = client->tf1g_refusals = 0;
    client->opened_by = 0;
    struct job *job;
    TAILQ_FOREACH (job, &client->queue->waiting, link)
        job->checked_in_at = 0;

    if (done) {
        struct sync_waiter *waiter = memory_new(1, sizeof *waiter);
        *waiter = (struct sync_waiter){.done = done, .data = data, .since = loop_now(client->loop)};
        STAILQ_INSERT_TAIL(&client->waiters, waiter, link);
    }
    network_look_in(&client->network, 0);
}

static bool is_settled(const struct source *source)
{
    const struct primenet *client = (const struct primenet *)source;
    if (!client->started || !client->config->user[0])
        return true;
    bool halted = false;
    for (size_t i = 0; i < LANE_COUNT; i++) {
        if (client->lanes[i].step)
            return false;
        halted |= client->lanes[i].halted_by != NULL;
    }
    const struct job *job;
    TAILQ_FOREACH (job, &client->queue->waiting, link)
        if (job->held && !halted)
            return false;
    return halted || !client->queue->outbox_count;
}

static size_t count_undelivered(const struct source *source)
{
    const struct primenet *client = (const struct primenet *)source;
    return *client->config->user ? client->queue->outbox_count : 0;
}

static void start(struct primenet *client)
{
    client->started = true;
    client->network.http = http_open(&client->loop->uv);
    client->first_new_job = client->queue->next_id;
    client->opened_by = loop_now(client->loop) + OPENING_SECONDS;
    network_look_in(&client->network, 0);
    if (!client->scheduler->until_done && !client->queue->waiting_count && !*client->config->user)
        log_notice("the queue is empty. Give it work with `owlctl add EXPONENT`, or join GIMPS by "
                   "setting `user` in owld.conf");
}

static bool update(struct source *source)
{
    struct primenet *client = (struct primenet *)source;
    if (!client->started)
        start(client);
    if (client->loop->woken)
        network_look_in(&client->network, WAKE_SECONDS);
    return true;
}

static void stop(struct source *source)
{
    struct primenet *client = (struct primenet *)source;
    if (!client->network.http)
        return;
    http_close(client->network.http);
    client->network.http = NULL;
    uv_timer_stop(&client->network.timer);
    answer_waiters(client);
}

struct primenet *primenet_new(const struct scheduler *scheduler)
{
    struct cards *cards = scheduler->cards;
    struct primenet *client = memory_new(1, sizeof *client);
    struct network *network = &client->network;
    *client = (struct primenet){
        .source = {update, is_settled, count_undelivered, stop},
        .loop = cards->loop,
        .config = cards->config,
        .notices = cards->events->notices,
        .queue = cards->queue,
        .cards = cards,
        .scheduler = scheduler,
        .network = {cards->loop, cards->config, cards->events->notices, .look = look},
        .lanes[LANE_TRANSACTIONS] = {network, client, "PrimeNet", transactions, &step_register},
        .lanes[LANE_UPLOADS] = {network, client, "PrimeNet's proof server", uploads},
        .lanes[LANE_CERTS] = {network, client, "PrimeNet's proof server", certs},
        .lanes[LANE_TF1G] = {network, client, "mersenne.ca", tf1g},
        .identity.spent_ids = json_object(),
        .tf1g_jobs = json_array(),
        .tf1g_lines = json_array(),
    };
    for (size_t i = 0; i < DEVICES_MAX; i++)
        client->workers[i].recover_tf1g = true;
    STAILQ_INIT(&client->waiters);
    uv_timer_init(&client->loop->uv, &network->timer);
    network->timer.data = client;
    return client;
}

struct source *primenet_source(struct primenet *client)
{
    return &client->source;
}

static json_t *number_or_null(bool known, double number)
{
    return known ? json_real(number) : json_null();
}

json_t *primenet_status(const struct primenet *client)
{
    if (!client->started || !client->config->user[0])
        return json_null();
    double now = loop_now(client->loop), contact = 0;
    for (size_t i = 0; i < LANE_COUNT; i++)
        contact = fmax(contact, client->lanes[i].last_contact);
    const struct lane *troubled = troubled_lane(client);
    double retry = troubled ? fmax(troubled->retry_at - now, 0) : 0;
    const struct upload *upload = &client->upload;
    bool uploading = upload->job && client->lanes[LANE_UPLOADS].step;
    double uploaded = uploading ? (double)upload->first / (double)upload->size : 0;

    struct text last = contact > 0
                           ? text_printf("last contact %s ago", text_duration(now - contact).chars)
                           : text_printf("no contact yet");
    size_t waiting = client->queue->outbox_count;
    struct text unsent = waiting ? text_count((long long)waiting, "job") : text_printf("nothing");
    char state[sizeof client->lanes->trouble + 100] = "";
    if (troubled)
        snprintf(state, sizeof state, "; %s; trying again in %s", troubled->trouble,
                 text_duration(retry).chars);
    else if (uploading)
        snprintf(state, sizeof state, "; a proof is %.0f%% uploaded", 100 * uploaded);

    return json_pack("{so ss sb so ss? so so}", "summary",
                     json_sprintf("%s, %s waiting to be sent%s", last.chars, unsent.chars, state),
                     "user", client->config->user, "registered", client->registered,
                     "contact_seconds", number_or_null(contact > 0, now - contact), "trouble",
                     troubled ? troubled->trouble : NULL, "retry_seconds",
                     number_or_null(troubled, retry), "upload_fraction",
                     number_or_null(uploading, uploaded));
}
