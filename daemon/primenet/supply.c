#include "daemon/primenet/supply.h"

#include <math.h>
#include <sys/param.h>

#include "base/log.h"
#include "daemon/primenet/preference.h"
#include "daemon/schedule/forecast.h"

/* Even with no days of work, the next job is fetched this long before it is needed. */
enum { LEAD_SECONDS = 600 };

/* A GPU takes no more jobs than this of a kind or size whose speed is yet to be measured. */
enum { GUESSES_MAX = 2 };

enum { FIRST_POSTPONEMENT_SECONDS = 15, BATCH_MAX = 1000 };

/* What a GPU has in hand. */
struct stock {
    size_t jobs, guesses;
    size_t seats,
        in_company; /* for jobs like the last of its preference; and those that have one */
    double seconds;
};

static struct text notice_key(const struct primenet *client, const char *subject, unsigned worker)
{
    return text_printf("%s for gpu %u", subject, client->cards->gpus[worker].device.number);
}

/* Tells the operator if it is not so. */
static bool would_prove_well(const struct primenet *client, unsigned worker)
{
    const struct gpu *gpu = &client->cards->gpus[worker];
    struct text key = notice_key(client, "proofs", worker);
    struct error err;
    if (preference_check_proofs(client->cards, gpu, &err) == 0) {
        notice_clear(client->notices, key.chars);
        return true;
    }
    if (!json_object_get(client->notices->shown, key.chars)) /* its figures keep changing */
        notice_set(client->notices, key.chars,
                   "gpu %u fetches no %s work: %s\n  Mend that, or give it another `preference`.",
                   gpu->device.number, preference_of(gpu)->name, err.text);
    return false;
}

static bool may_ask(const struct primenet *client, unsigned index, enum supplier supplier)
{
    const struct remote_worker *worker = &client->workers[index];
    const struct gpu *gpu = &client->cards->gpus[index];
    int code = preference_of(gpu)->code;
    if (gpu->state != GPU_READY || loop_now(client->loop) < worker->fetch_at)
        return false;
    if (supplier == SUPPLIER_TF1G)
        return code == PREFERENCE_TF1G && !worker->recover_tf1g;
    return would_prove_well(client, index) && code >= 0 && worker->preference_sent;
}

static void count_stocks(struct primenet *client, struct stock stocks[DEVICES_MAX])
{
    double busy_seconds[DEVICES_MAX];
    forecast_queue(client->cards, busy_seconds);
    for (size_t i = 0; i < DEVICES_MAX; i++)
        stocks[i] = (struct stock){.seconds = busy_seconds[i]};

    const struct job *job;
    TAILQ_FOREACH (job, &client->queue->waiting, link) {
        if (job->gpu == ANY_GPU || job_is_urgent(job) || job->tray == TRAY_FINISHED)
            continue;
        unsigned i = client_worker_of(client, job);
        const struct gpu *gpu = &client->cards->gpus[i];
        stocks[i].jobs++;
        if (job->line.type == preference_of(gpu)->type) {
            stocks[i].seats = gpu_seats(gpu, &job->line);
            stocks[i].in_company += job->purpose == TURN_IN_COMPANY;
        }
        if (job->seconds_to_finish >= 0 && !speeds_know(&gpu->speeds, &job->line))
            stocks[i].guesses++;
    }
}

static size_t most_assignments(const struct primenet *client, unsigned worker,
                               const struct stock *stock)
{
    const struct primenet_preference *wanted = preference_of(&client->cards->gpus[worker]);
    if (client->config->primenet.max_assignments >= 1)
        return (size_t)client->config->primenet.max_assignments;
    if (wanted->code == PREFERENCE_TF1G)
        return 10000;
    const size_t at_once = MAX(stock->seats, stock->in_company);
    return MAX(work_kind_of(wanted->type)->most_assignments, 2 * at_once);
}

static size_t count_lacking(const struct primenet *client, unsigned worker,
                            const struct stock *stock)
{
    double target = fmax(86400 * client->config->primenet.days_of_work, LEAD_SECONDS);
    size_t most = most_assignments(client, worker, stock);
    if (stock->jobs >= most || stock->guesses >= GUESSES_MAX)
        return 0;
    if (stock->seconds >= target) /* but a free seat is worth filling */
        return stock->jobs < stock->seats;
    if (!stock->jobs)
        return 1;

    /* The jobs in hand tell how long one takes. A batch at most doubles their number. */
    double job_seconds = fmax(stock->seconds, 1e-3) / (double)stock->jobs;
    double by_time = ceil((target - stock->seconds) / job_seconds);
    size_t batch = (size_t)fmin(by_time, (double)MIN(stock->jobs, BATCH_MAX));
    return MIN(batch, most - stock->jobs);
}

/* A lost assignment is looked for first, unless that keeps failing and the GPU has nothing. */
static bool awaits_recovery(const struct primenet *client, unsigned worker,
                            const struct stock *stock)
{
    return client->workers[worker].recover && (stock->jobs || !client->intake.recovery_failed);
}

size_t supply_shortage(struct lane *lane, enum supplier supplier)
{
    struct primenet *client = lane->client;
    if (!scheduler_wants_work(client->scheduler))
        return 0;

    struct stock stocks[DEVICES_MAX];
    bool has_counted = false;
    size_t shortage = 0;
    for (unsigned i = 0; i < client->cards->count; i++) {
        if (!may_ask(client, i, supplier))
            continue;
        if (!has_counted) /* which takes time in proportion to the queue */
            count_stocks(client, stocks);
        has_counted = true;
        if (supplier == SUPPLIER_PRIMENET && awaits_recovery(client, i, &stocks[i]))
            continue;
        size_t lacking =
            budget_limit_fetch(&client->scheduler->budget, &client->cards->gpus[i],
                               stocks[i].seconds, count_lacking(client, i, &stocks[i]));
        if (lacking && (!shortage || stocks[i].seconds < stocks[lane->worker].seconds)) {
            shortage = lacking;
            lane->worker = i;
        }
    }
    if (shortage)
        client->workers[lane->worker].fetched_under =
            preference_of(&client->cards->gpus[lane->worker]);
    return shortage;
}

void supply_succeed(struct lane *lane)
{
    lane->client->workers[lane->worker].empty_replies = 0;
    notice_clear(lane->client->notices, notice_key(lane->client, "work", lane->worker).chars);
}

void supply_postpone(struct lane *lane, const char *reason)
{
    struct primenet *client = lane->client;
    struct remote_worker *worker = &client->workers[lane->worker];
    double wait = backoff_seconds(FIRST_POSTPONEMENT_SECONDS, ++worker->empty_replies);
    worker->fetch_at = loop_now(client->loop) + wait;
    log_info("%s has no %s: %s; asking again in %s", lane->server,
             notice_key(client, "work", lane->worker).chars, reason, text_duration(wait).chars);
}

void supply_suspend(struct lane *lane, unsigned worker, const char *reason, const char *advice)
{
    struct primenet *client = lane->client;
    struct text key = notice_key(client, "work", worker);
    client->workers[worker].fetch_at = loop_now(client->loop) + RARE_RETRY_SECONDS;
    notice_set(client->notices, key.chars, "No %s comes from %s: %s\n  %s", key.chars, lane->server,
               reason, advice);
}

void supply_reset(struct primenet *client)
{
    for (unsigned i = 0; i < client->cards->count; i++) {
        client->workers[i].fetch_at = 0;
        client->workers[i].empty_replies = 0;
        notice_clear(client->notices, notice_key(client, "work", i).chars);
        notice_clear(client->notices, notice_key(client, "proofs", i).chars);
    }
}
