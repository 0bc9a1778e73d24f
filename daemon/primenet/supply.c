#include "daemon/primenet/supply.h"

#include <math.h>
#include <string.h>

#include "base/log.h"
#include "daemon/schedule/forecast.h"

/* Even with no days of work, the next job is fetched this long before it is needed. */
enum { LEAD_SECONDS = 600 };

/* A GPU takes no more jobs than this of a kind or size whose speed is yet to be measured. */
enum { GUESSES_MAX = 2 };

enum { FIRST_POSTPONEMENT_SECONDS = 15, TF1G_BATCH_MAX = 1000 };

bool supply_can_run(const struct gpu *gpu, enum work_type type)
{
    return gpu->config->kinds >> type & 1;
}

const struct primenet_preference *supply_preference(const struct gpu *gpu)
{
    if (gpu->config->preference)
        return gpu->config->preference;
    const struct primenet_preference *each = primenet_preferences;
    while (each->code != PREFERENCE_NONE &&
           (!gpu->device.info.is_gpu || !supply_can_run(gpu, each->type)))
        each++;
    return each;
}

struct primenet_wish supply_wish(const struct gpu *gpu)
{
    bool tf = supply_preference(gpu)->type == WORK_TF;
    return (struct primenet_wish){
        .min_exponent = (uint64_t)gpu->config->min_exponent,
        .max_exponent = (uint64_t)gpu->config->max_exponent,
        .max_bits = tf ? (unsigned)gpu->config->tf_max_bits : 0,
    };
}

static size_t most_assignments(const struct primenet *client, const struct gpu *gpu)
{
    const struct primenet_preference *wanted = supply_preference(gpu);
    if (client->config->primenet.max_assignments >= 1)
        return (size_t)client->config->primenet.max_assignments;
    return wanted->code == PREFERENCE_TF1G ? 10000 : wanted->type == WORK_TF ? 1000 : 15;
}

static bool may_ask(const struct lane *lane, unsigned index, bool tf1g)
{
    const struct primenet *client = lane->client;
    const struct remote_worker *worker = &client->workers[index];
    const struct gpu *gpu = &lane->client->cards->gpus[index];
    int code = supply_preference(gpu)->code;
    if (gpu->state != GPU_READY || loop_now(client->loop) < worker->fetch_at)
        return false;
    if (tf1g)
        return code == PREFERENCE_TF1G && !worker->recover_tf1g;
    return code >= 0 && client->options_sent && !client->options_refused &&
           worker->preference_sent && !worker->preference_refused;
}

size_t supply_shortage(struct lane *lane, bool tf1g)
{
    struct primenet *client = lane->client;
    uint64_t askers = 0;
    for (unsigned i = 0; i < client->cards->count; i++)
        askers |= (uint64_t)may_ask(lane, i, tf1g) << i;
    if (!askers || !scheduler_wants_work(client->scheduler))
        return 0;

    double busy[DEVICES_MAX];
    size_t held[DEVICES_MAX] = {0}, guessed[DEVICES_MAX] = {0};
    forecast_queue(client->cards, busy);
    const struct job *job;
    TAILQ_FOREACH (job, &client->queue->waiting, link) {
        if (job->gpu == ANY_GPU || job->line.type == WORK_CERT || job->tray == TRAY_FINISHED)
            continue;
        unsigned i = job_worker(client, job);
        held[i]++;
        guessed[i] +=
            job->seconds_to_finish >= 0 && !speeds_know(&client->cards->gpus[i].speeds, &job->line);
    }

    double target = fmax(86400 * client->config->primenet.days_of_work, LEAD_SECONDS);
    double least = target;
    size_t lacking = 0;
    for (unsigned i = 0; i < client->cards->count; i++) {
        size_t most = most_assignments(client, &client->cards->gpus[i]);
        if (!(askers >> i & 1) || held[i] >= most || guessed[i] >= GUESSES_MAX || busy[i] >= least)
            continue;
        /* A lost assignment is looked for first, unless that keeps failing and the GPU idles. */
        if (!tf1g && lane->client->workers[i].recover &&
            !(lane->client->recovery_failed && held[i] == 0))
            continue;

        /* The jobs in hand tell how long one takes; each batch at most doubles their number. */
        double by_time = ceil((double)held[i] * (target - busy[i]) / fmax(busy[i], 1e-3));
        double batch = fmin(fmax(fmin(by_time, (double)held[i]), 1), TF1G_BATCH_MAX);
        lacking = (size_t)fmin(batch, (double)(most - held[i]));
        least = busy[i];
        lane->worker = i;
    }
    return lacking;
}

static struct text notice_key(const struct lane *lane)
{
    return text_printf("work for gpu %u", lane->client->cards->gpus[lane->worker].device.number);
}

void supply_postpone(struct lane *lane, const char *reason)
{
    struct remote_worker *worker = &lane->client->workers[lane->worker];
    double wait = backoff_seconds(FIRST_POSTPONEMENT_SECONDS, ++worker->empty_replies);
    worker->fetch_at = loop_now(lane->client->loop) + wait;
    log_info("%s has no %s: %s; asking again in %s", lane->server, notice_key(lane).chars, reason,
             text_duration(wait).chars);
}

void supply_suspend(struct lane *lane, const char *reason)
{
    lane->client->workers[lane->worker].fetch_at =
        loop_now(lane->client->loop) + RARE_RETRY_SECONDS;
    notice_set(lane->client->notices, notice_key(lane).chars,
               "%s gives no %s: %s\n  Check its `preference` and exponent range, then run: owlctl "
               "reload",
               lane->server, notice_key(lane).chars, reason);
}

struct job *supply_take(struct lane *lane, const struct workline *line, struct error *err)
{
    if (queue_check(lane->client->queue, line, err) < 0)
        return NULL;
    if (!supply_can_run(&lane->client->cards->gpus[lane->worker], line->type)) {
        error_set(err, ERROR_INPUT, "the GPU is not set to run %s", workline_describe(line).chars);
        return NULL;
    }
    struct job *job = job_new(line);
    job->gpu = (int)lane->worker;
    job->held = line->type == WORK_CERT;
    if (line->type != WORK_CERT) {
        lane->client->workers[lane->worker].empty_replies = 0;
        notice_clear(lane->client->notices, notice_key(lane).chars);
    }
    return job;
}

static bool is_same(const struct workline *a, const struct workline *b)
{
    if (a->assignment_id[0] && b->assignment_id[0])
        return strcasecmp(a->assignment_id, b->assignment_id) == 0;
    return a->exponent == b->exponent && a->type == b->type && a->bit_lo == b->bit_lo &&
           a->bit_hi == b->bit_hi && a->residue_type == b->residue_type &&
           strcmp(workline_known_factors(a), workline_known_factors(b)) == 0;
}

struct job *supply_find(struct primenet *client, const struct workline *line)
{
    struct job *job;
    TAILQ_FOREACH (job, &client->queue->waiting, link)
        if (is_same(&job->line, line))
            return job;
    TAILQ_FOREACH (job, &client->queue->outbox, link)
        if (is_same(&job->line, line))
            return job;
    return NULL;
}

bool supply_knows_all(const struct primenet *client)
{
    return client->queue->outbox_loaded >= client->queue->outbox_count;
}
