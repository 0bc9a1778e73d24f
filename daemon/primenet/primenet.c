/* The lanes, the timer that runs them, and what the rest of the daemon sees. */
#include "daemon/primenet/primenet.h"

#include <stdlib.h>

#include "base/log.h"
#include "base/memory.h"
#include "daemon/primenet/account.h"
#include "daemon/primenet/adopt.h"
#include "daemon/primenet/cert_fetch.h"
#include "daemon/primenet/cert_start.h"
#include "daemon/primenet/check_in.h"
#include "daemon/primenet/fetch.h"
#include "daemon/primenet/give_back.h"
#include "daemon/primenet/intake.h"
#include "daemon/primenet/outdated.h"
#include "daemon/primenet/recover.h"
#include "daemon/primenet/report.h"
#include "daemon/primenet/reserve.h"
#include "daemon/primenet/summary.h"
#include "daemon/primenet/supply.h"
#include "daemon/primenet/tf1g_fetch.h"
#include "daemon/primenet/tf1g_report.h"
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
    &step_set_options, &step_set_preference, &step_recover,  &step_report,
    &step_give_back,   &step_reserve,        &step_check_in, &step_fetch_cert,
    &step_fetch,       &step_settle,         NULL,
};
_Static_assert(COUNT_OF(transactions) <= LANE_STEPS_MAX, "a bookmark for each step");
static const struct step *const uploads[] = {&step_upload, NULL};
static const struct step *const certs[] = {&step_cert_start, NULL};
static const struct step *const tf1g[] = {
    &step_tf1g_report,  &step_tf1g_discard, &step_tf1g_release,
    &step_tf1g_recover, &step_tf1g_fetch,   NULL,
};

static int describe_round(const struct primenet *client, double since, struct error *err)
{
    const struct lane *troubled = summary_troubled_lane(client);
    if (troubled)
        return error_set(err, ERROR_SYSTEM, "%s: %s", troubled->server, troubled->trouble);
    if (client->lanes[LANE_TRANSACTIONS].last_contact < since)
        return error_set(err, ERROR_SYSTEM, "PrimeNet has not answered yet");
    return 0;
}

/* An upload may take hours, so no one waits for that. */
static bool is_talking(const struct primenet *client)
{
    return client->network.http &&
           (client->lanes[LANE_TRANSACTIONS].step || client->lanes[LANE_TF1G].step);
}

static void answer_waiters(struct primenet *client)
{
    for (struct sync_waiter *waiter; (waiter = STAILQ_FIRST(&client->waiters));) {
        if (is_talking(client) && loop_now(client->loop) < waiter->since + SYNC_WAIT_SECONDS)
            return;
        struct error err;
        int rc = describe_round(client, waiter->since, &err);
        STAILQ_REMOVE_HEAD(&client->waiters, link);
        waiter->done(waiter->data, rc < 0 ? &err : NULL);
        free(waiter);
    }
}

/* The first lane loads the identity, which the others need. */
static bool may_run(const struct primenet *client, size_t lane)
{
    if (!*client->config->user)
        return false;
    return lane == LANE_TRANSACTIONS ||
           (client->identity.guid_is_saved && !client->identity.obsolete);
}

static void look(uv_timer_t *timer)
{
    struct primenet *client = timer->data;
    for (size_t i = 0; i < LANE_COUNT; i++)
        if (may_run(client, i))
            lane_run(&client->lanes[i]);
    network_look_in(&client->network, LOOK_SECONDS);
    answer_waiters(client);
}

void primenet_reconfigure(struct primenet *client)
{
    for (size_t i = 0; i < LANE_COUNT; i++)
        lane_reset(&client->lanes[i]);
    for (size_t i = 0; i < client->cards->count; i++)
        client->workers[i].uses_alternative = false;
    identity_set_obsolete(&client->identity, false);
    client_forget_registration(client);
    supply_reset(client);
    outdated_give_back(client);
    check_in_hurry(client);
    tf1g_report_hurry(client);
    client->reserve.retry_at = 0;
    client->reserve.looked_at = loop_now(client->loop);
    client->report.refusals = 0;
    network_look_in(&client->network, 0);
}

void primenet_sync(struct primenet *client, completion *done, void *data)
{
    if (!client->network.http) {
        done(data, &(struct error){ERROR_SYSTEM, .text = "owld is starting or stopping"});
        return;
    }
    primenet_reconfigure(client);
    cert_fetch_hurry(client);
    recover_all(client);

    struct sync_waiter *waiter = memory_new(1, sizeof *waiter);
    *waiter = (struct sync_waiter){.done = done, .data = data, .since = loop_now(client->loop)};
    STAILQ_INSERT_TAIL(&client->waiters, waiter, link);
}

void primenet_adopt_identity(struct primenet *client, const char *guid, const char *hardware_hash,
                             completion *done, void *data)
{
    adopt_identity(client, guid, hardware_hash, done, data);
}

void primenet_disown(struct primenet *client, const char *id)
{
    identity_set_fate(&client->identity, id, FATE_LEFT_ALONE);
    identity_sync(&client->identity, NULL, NULL);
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
    if (halted)
        return true;
    if (client->scheduler->leaving && recover_is_pending(client))
        return false;
    return !client->queue->outbox_count;
}

static bool keeps_back(const struct source *source, const struct job *job)
{
    const struct primenet *client = (const struct primenet *)source;
    return *client->config->user && reserve_is_imminent(client, job);
}

static bool has_refused_return(const struct source *source)
{
    const struct primenet *client = (const struct primenet *)source;
    for (size_t i = 0; i < client->cards->count; i++)
        if (client->workers[i].is_release_refused)
            return true;
    return json_object_size(client->give_back.refused) > 0;
}

static void start(struct primenet *client)
{
    client->started = true;
    client->network.http = http_open(&client->loop->uv);
    outdated_give_back(client);
    client->check_in.first_new_job = client->queue->next_id;
    client->reserve.looked_at = loop_now(client->loop);
    client->check_in.opened_by = loop_now(client->loop) + OPENING_SECONDS;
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
    if (client->scheduler->leaving && !client->was_leaving)
        recover_all(client); /* to give back what only the servers know of */
    client->was_leaving = client->scheduler->leaving;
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

struct primenet *primenet_new(const struct scheduler *scheduler, struct history *history)
{
    struct cards *cards = scheduler->cards;
    struct primenet *client = memory_new(1, sizeof *client);
    struct network *network = &client->network;
    *client = (struct primenet){
        .source = {update, is_settled, stop, keeps_back, has_refused_return},
        .loop = cards->loop,
        .config = cards->config,
        .notices = cards->events->notices,
        .queue = cards->queue,
        .history = history,
        .cards = cards,
        .scheduler = scheduler,
        .network = {cards->loop, cards->config, cards->events->notices, cards->queue, .look = look},
        .lanes[LANE_TRANSACTIONS] = {network, client, "PrimeNet", transactions, &step_register},
        .lanes[LANE_UPLOADS] = {network, client, "PrimeNet's proof server", uploads},
        .lanes[LANE_CERTS] = {network, client, "PrimeNet's proof server", certs},
        .lanes[LANE_TF1G] = {network, client, "mersenne.ca", tf1g},
        .intake.strays = json_array(),
        .give_back.refused = json_object(),
        .tf1g = {json_array(), json_array()},
    };
    identity_init(&client->identity, client->loop, client->queue->state->dir);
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

json_t *primenet_status(const struct primenet *client)
{
    if (!client->started || !*client->config->user)
        return json_null();
    return summary_to_json(client);
}
