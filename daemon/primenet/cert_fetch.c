#include "daemon/primenet/cert_fetch.h"

#include <math.h>

#include "daemon/primenet/intake.h"
#include "daemon/primenet/preference.h"

enum { DAILY_BYTES = 40000000 };

/* One who offers at least this share of the time asks more often, and for more. */
enum { EAGER_PERCENT = 50 };

static const struct pace {
    double poll_seconds;
    unsigned most_held;
} usual_pace = {4 * 3600, 1}, eager_pace = {1800, 3};

static const struct pace *pace_of(const struct primenet *client)
{
    return client->config->primenet.cert_percent >= EAGER_PERCENT ? &eager_pace : &usual_pace;
}

void cert_fetch_hurry(struct primenet *client)
{
    client->cert_fetch.poll_at = 0;
}

void cert_fetch_repay(struct primenet *client)
{
    if (pace_of(client) == &eager_pace)
        client->cert_fetch.wanted++;
}

/* The bytes that count against the daily volume, which pays them off at a steady rate. */
static double debt_of(const struct identity *identity)
{
    double days = fabs(difftime(time(NULL), identity->cert_debt_at)) / 86400;
    return fmax(identity->cert_debt - days * DAILY_BYTES, 0);
}

static void charge(struct lane *lane, const struct workline *line)
{
    struct primenet *client = lane->client;
    struct identity *identity = &client->identity;
    double bytes = (double)primenet_cert_reply_size(line->exponent);
    identity_set_cert_debt(identity, debt_of(identity) + bytes);

    double seconds = gpu_estimate(&client->cards->gpus[lane->worker], line);
    double share = fmax(client->config->primenet.cert_percent, 1) / 100;
    client->cert_fetch.poll_at =
        fmax(client->cert_fetch.poll_at, loop_now(client->loop) + seconds / share);
}

static void judged(struct lane *lane, const struct arrival *arrival)
{
    if (arrival->outcome == ARRIVAL_TAKEN)
        charge(lane, &arrival->line);
    else
        lane->client->cert_fetch.wanted = 0;
}

static void fetched(struct lane *lane, const struct primenet_reply *reply)
{
    lane->client->cert_fetch.worker = lane->worker + 1;
    if (reply->code == PRIMENET_OK) {
        intake_take(lane, reply, NULL, judged);
    } else {
        lane->client->cert_fetch.wanted = 0;
        lane_done(lane);
    }
}

/* Each GPU in turn that is not given over to trial factoring. */
static bool choose_worker(struct lane *lane)
{
    const struct primenet *client = lane->client;
    for (unsigned i = 0; i < client->cards->count; i++) {
        lane->worker = (client->cert_fetch.worker + i) % client->cards->count;
        const struct gpu *gpu = &client->cards->gpus[lane->worker];
        const struct primenet_preference *wanted = preference_of(gpu);
        if (gpu->state == GPU_READY && preference_allows(gpu, WORK_CERT) && wanted->code >= 0 &&
            wanted->type != WORK_TF && !client->workers[lane->worker].recover)
            return true;
    }
    return false;
}

struct holdings {
    unsigned certs;
    bool has_small_work;
};

static struct holdings holdings_of(const struct primenet *client)
{
    struct holdings holdings = {.has_small_work = client->identity.does_small_work};
    const struct job *job;
    TAILQ_FOREACH (job, &client->queue->waiting, link) {
        if (job->line.type == WORK_CERT)
            holdings.certs++;
        else if (job->line.exponent < SMALL_EXPONENT_END)
            holdings.has_small_work = true;
    }
    return holdings;
}

static bool asks_for_small_work(const struct gpu *gpu)
{
    return gpu->config->max_exponent > 0 && gpu->config->max_exponent < SMALL_EXPONENT_END;
}

static bool begin_fetch_cert(struct lane *lane)
{
    struct primenet *client = lane->client;
    const struct pace *pace = pace_of(client);
    double percent = client->config->primenet.cert_percent, now = loop_now(client->loop);
    bool is_poll_due = now >= client->cert_fetch.poll_at;
    if (percent <= 0 || (!is_poll_due && !client->cert_fetch.wanted))
        return false;
    if (!scheduler_wants_work(client->scheduler) || !intake_is_ready(client) ||
        !choose_worker(lane))
        return false;
    struct holdings holdings = holdings_of(client);
    if (holdings.certs >= pace->most_held || debt_of(&client->identity) >= DAILY_BYTES)
        return false;

    if (is_poll_due) {
        client->cert_fetch.poll_at = now + pace->poll_seconds;
        client->cert_fetch.wanted = pace->most_held - holdings.certs;
    }
    struct primenet_wish wish = {.cert_percent = (unsigned)ceil(percent)};
    if (!holdings.has_small_work && !asks_for_small_work(&client->cards->gpus[lane->worker]))
        wish.min_exponent = SMALL_EXPONENT_END;
    if (intake_ask(lane, primenet_get_work(lane->worker, &wish), fetched))
        client->cert_fetch.wanted--;
    return true;
}

const struct step step_fetch_cert = {"ask for CERT work", begin_fetch_cert};
