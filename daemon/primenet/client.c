/* The lanes, the timer that runs them, and what the rest of the daemon sees. */
#include "daemon/primenet/client.h"

#include <math.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/memory.h"
#include "daemon/primenet/primenet.h"

/* Looking takes time in proportion to the queue, so a burst of changes gets one look. */
#define WAKE_SECONDS 0.05

/* Time alone makes check-ins and fetches due. */
enum { LOOK_SECONDS = 1, SYNC_WAIT_SECONDS = 20 };

/* Enough for a GPU to build its kernels and open the job that it had. */
enum { OPENING_SECONDS = 300 };

struct sync_waiter {
    STAILQ_ENTRY(sync_waiter) link;
    queue_done *done;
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
    bool talking =
        client->http && (client->lanes[LANE_TRANSACTIONS].step || client->lanes[LANE_TF1G].step);
    struct sync_waiter *waiter;
    while ((waiter = STAILQ_FIRST(&client->waiters)) &&
           (!talking || clock_seconds() > waiter->since + SYNC_WAIT_SECONDS)) {
        struct error err;
        STAILQ_REMOVE_HEAD(&client->waiters, link);
        waiter->done(waiter->data, describe_round(client, waiter->since, &err) < 0 ? &err : NULL);
        free(waiter);
    }
}

static void look(uv_timer_t *timer)
{
    struct primenet *client = timer->data;
    for (size_t i = 0; i < LANE_COUNT && client->daemon->config.user[0]; i++) {
        struct lane *lane = &client->lanes[i];
        if (i == LANE_TRANSACTIONS || (client->identity.loaded && !client->identity.obsolete))
            lane_run(lane);
        if (lane->retry_at > clock_seconds())
            client_look_in(client, lane->retry_at - clock_seconds());
    }
    client_look_in(client, LOOK_SECONDS);
    answer_waiters(client);
}

void client_look_in(struct primenet *client, double seconds)
{
    uint64_t milliseconds = (uint64_t)ceil(1000 * fmax(seconds, 0));
    if (client->http && (!uv_is_active((uv_handle_t *)&client->timer) ||
                         milliseconds < uv_timer_get_due_in(&client->timer)))
        uv_timer_start(&client->timer, look, milliseconds, 0);
}

void primenet_start(struct daemon *daemon)
{
    struct primenet *client = memory_new(1, sizeof *client);
    *client = (struct primenet){
        .daemon = daemon,
        .http = http_open(&daemon->loop),
        .timer.data = client,
        .lanes[LANE_TRANSACTIONS] = {daemon, client, "PrimeNet", transactions, &step_register},
        .lanes[LANE_UPLOADS] = {daemon, client, "PrimeNet's proof server", uploads},
        .lanes[LANE_CERTS] = {daemon, client, "PrimeNet's proof server", certs},
        .lanes[LANE_TF1G] = {daemon, client, "mersenne.ca", tf1g},
        .identity.spent_ids = json_object(),
        .first_new_job = daemon->queue.next_id,
        .opened_by = clock_seconds() + OPENING_SECONDS,
        .tf1g_jobs = json_array(),
        .tf1g_lines = json_array(),
    };
    for (size_t i = 0; i < DEVICES_MAX; i++)
        client->workers[i].recover_tf1g = true;
    STAILQ_INIT(&client->waiters);
    uv_timer_init(&daemon->loop, &client->timer);
    daemon->primenet = client;
    client_look_in(client, 0);
}

void primenet_stop(struct daemon *daemon)
{
    struct primenet *client = daemon->primenet;
    if (!client || !client->http)
        return;
    http_close(client->http);
    client->http = NULL;
    uv_close((uv_handle_t *)&client->timer, NULL);
    answer_waiters(client);
}

void primenet_wake(struct daemon *daemon)
{
    if (daemon->primenet)
        client_look_in(daemon->primenet, WAKE_SECONDS);
}

void primenet_sync(struct daemon *daemon, queue_done *done, void *data)
{
    struct primenet *client = daemon->primenet;
    if (!client || !client->http) {
        if (done)
            done(data, &(struct error){ERROR_SYSTEM, .text = "owld is starting or stopping"});
        return;
    }
    for (size_t i = 0; i < LANE_COUNT; i++)
        lane_reset(&client->lanes[i]);
    for (size_t i = 0; i < daemon->gpu_count; i++) {
        struct remote_worker *worker = &client->workers[i];
        worker->preference_sent = worker->uses_alternative = false;
        worker->fetch_at = worker->empty_replies = 0;
    }
    client->identity.unsaved |= client->identity.obsolete;
    client->registered = client->options_sent = client->identity.obsolete = false;
    client->forecast_at = client->cert_at = client->tf1g_submit_at = client->tf1g_refusals = 0;
    client->opened_by = 0;
    struct job *job;
    TAILQ_FOREACH (job, &daemon->queue.waiting, link)
        job->checked_in_at = 0;

    if (done) {
        struct sync_waiter *waiter = memory_new(1, sizeof *waiter);
        *waiter = (struct sync_waiter){.done = done, .data = data, .since = clock_seconds()};
        STAILQ_INSERT_TAIL(&client->waiters, waiter, link);
    }
    client_look_in(client, 0);
}

bool primenet_is_settled(const struct daemon *daemon)
{
    const struct primenet *client = daemon->primenet;
    if (!client || !daemon->config.user[0])
        return true;
    bool halted = false;
    for (size_t i = 0; i < LANE_COUNT; i++) {
        if (client->lanes[i].step)
            return false;
        halted |= client->lanes[i].halted_by != NULL;
    }
    const struct job *job;
    TAILQ_FOREACH (job, &daemon->queue.waiting, link)
        if (job->held && !halted)
            return false;
    return halted || !daemon->queue.outbox_count;
}

static json_t *number_or_null(bool known, double number)
{
    return known ? json_real(number) : json_null();
}

json_t *primenet_status(const struct daemon *daemon)
{
    const struct primenet *client = daemon->primenet;
    if (!client || !daemon->config.user[0])
        return json_null();
    double now = clock_seconds(), contact = 0;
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
    size_t waiting = daemon->queue.outbox_count;
    struct text unsent = waiting ? text_count((long long)waiting, "job") : text_printf("nothing");
    char state[sizeof client->lanes->trouble + 100] = "";
    if (troubled)
        snprintf(state, sizeof state, "; %s; trying again in %s", troubled->trouble,
                 text_duration(retry).chars);
    else if (uploading)
        snprintf(state, sizeof state, "; a proof is %.0f%% uploaded", 100 * uploaded);

    return json_pack("{so ss sb so ss? so so}", "summary",
                     json_sprintf("%s, %s waiting to be sent%s", last.chars, unsent.chars, state),
                     "user", daemon->config.user, "registered", client->registered,
                     "contact_seconds", number_or_null(contact > 0, now - contact), "trouble",
                     troubled ? troubled->trouble : NULL, "retry_seconds",
                     number_or_null(troubled, retry), "upload_fraction",
                     number_or_null(uploading, uploaded));
}
