#include "daemon/primenet/check_in.h"

#include <math.h>

#include "base/log.h"
#include "daemon/primenet/assignment.h"
#include "daemon/primenet/transaction.h"
#include "daemon/schedule/forecast.h"

#define NOTICE_KEY "PrimeNet check-ins"

/* A promised end is corrected early if it is off by this much, and by a tenth of what is left. */
enum { SLACK_SECONDS = 3600 };

/* What we promise for a job that no GPU will take just now. */
enum { STALLED_SECONDS = 7 * 86400 };

/* A guess may be far too short, so it promises nothing before the next check-in. */
static double seconds_left(const struct primenet *client, const struct job *job)
{
    if (job->seconds_to_finish < 0)
        return STALLED_SECONDS;
    if (job->is_measured)
        return job->seconds_to_finish;
    return fmax(job->seconds_to_finish, client->config->primenet.check_in_seconds);
}

/* Whether the job was begun before this start-up, and has yet to tell how far it is. */
static bool is_unopened(const struct primenet *client, const struct job *job)
{
    return job->tray == TRAY_RUNNING && !job->progress && job->id < client->check_in.first_new_job;
}

/* Of all the assignment's jobs that have work left. */
struct outlook {
    double seconds_left, fraction;
    const struct work_progress *progress; /* of one that is under way, or NULL */
    bool is_unopened;
};

static struct outlook outlook_of(const struct primenet *client, const struct workline *line)
{
    struct outlook outlook = {0};
    for (struct job *job = NULL; (job = assignment_next(client->queue, line, job));) {
        if (job->tray == TRAY_FINISHED)
            continue;
        outlook.seconds_left = fmax(outlook.seconds_left, seconds_left(client, job));
        outlook.fraction = fmax(outlook.fraction, job_fraction(job));
        outlook.is_unopened |= is_unopened(client, job);
        if (job->progress && (job->runner || !outlook.progress))
            outlook.progress = job->progress;
    }
    return outlook;
}

/* With these the server can match a test that has no proof against its double check early. */
static bool has_new_interim(const struct job *job)
{
    return job->progress && job->proof_power <= 0 &&
           job->progress->interim.iteration > job->interim_sent;
}

static bool awaits_check_in(const struct lane *lane, const struct job *job)
{
    const struct primenet *client = lane->client;
    if (!assignment_is_held(job) || job->tray == TRAY_FINISHED)
        return false;
    double now = loop_now(client->loop);
    struct outlook outlook = outlook_of(client, &job->line);
    if (outlook.is_unopened && now < client->check_in.opened_by)
        return false;
    if (job->checked_in_at == 0 || has_new_interim(job))
        return true;
    if (now - job->checked_in_at >= client->config->primenet.check_in_seconds)
        return true;
    double drift = fabs(now + outlook.seconds_left - job->promised_at);
    return drift > fmax(SLACK_SECONDS, outlook.seconds_left / 10);
}

static bool outlives_its_id(const struct primenet *client, const struct job *job, int code)
{
    if (job_has_verdict(job)) /* only its proof is left */
        return true;
    if (code == PRIMENET_NOT_NEEDED || kind_of(job->line.type)->needs_assignment)
        return false;

    /* A mistyped or expired id undoes neither the operator's wish nor the greater part of a job. */
    if (job->gpu == ANY_GPU || is_unopened(client, job))
        return true;
    return job->progress && job->progress->fraction >= 0.5;
}

static struct job *first_with_work(struct queue *queue, const struct workline *line)
{
    struct job *job = assignment_next(queue, line, NULL);
    while (job && job->tray == TRAY_FINISHED)
        job = assignment_next(queue, line, job);
    return job;
}

/* Each of its jobs goes on without the id, or ends. What they have found is reported either way. */
static void cancel(struct primenet *client, const struct primenet_reply *reply)
{
    const struct workline *assigned = &client->check_in.line;
    identity_set_fate(&client->identity, assigned->assignment_id, FATE_VOID);
    for (struct job *job; (job = first_with_work(client->queue, assigned));) {
        bool goes_on = outlives_its_id(client, job, reply->code);
        log_warning("PrimeNet has cancelled %s, which %s: %s", workline_describe(&job->line).chars,
                    goes_on ? "goes on without an assignment" : "is dropped",
                    transaction_refusal(reply).text);
        if (goes_on) {
            struct workline line = job->line;
            *line.assignment_id = 0;
            line.may_reserve = false;
            queue_set_line(client->queue, job, &line, NULL, NULL);
        } else {
            queue_drop(client->queue, job, NULL, NULL);
        }
    }
}

static void checked_in(struct lane *lane, const struct primenet_reply *reply)
{
    struct primenet *client = lane->client;
    const struct workline *line = &client->check_in.line;
    for (struct job *job = NULL; (job = assignment_next(client->queue, line, job));) {
        job->checked_in_at = loop_now(client->loop);
        job->promised_at = client->check_in.promised_at;
    }
    struct job *sender = client_job(lane);
    if (sender && client->check_in.interim)
        sender->interim_sent = client->check_in.interim;

    if (reply->code == PRIMENET_OK)
        notice_clear(client->notices, NOTICE_KEY);
    else if (reply->code == PRIMENET_UNKNOWN_ASSIGNMENT || reply->code == PRIMENET_NOT_NEEDED)
        cancel(client, reply);
    else
        notice_set(client->notices, NOTICE_KEY,
                   "PrimeNet refuses a check-in, so an assignment may expire: %s\n  %s",
                   transaction_refusal(reply).text, transaction_advice(reply));
    lane_done(lane);
}

/* A forecast takes time in proportion to the queue, so one serves for a second of check-ins. */
static void refresh_forecast(struct primenet *client, bool is_needed)
{
    double busy[DEVICES_MAX], now = loop_now(client->loop);
    if (!is_needed && now < client->check_in.forecast_at + 1)
        return;
    forecast_queue(client->cards, busy);
    client->check_in.forecast_at = now;
}

static bool begin_check_in(struct lane *lane)
{
    struct primenet *client = lane->client;
    refresh_forecast(client, false);
    const struct job *job = lane_pick(lane, &client->queue->waiting, awaits_check_in);
    if (!job)
        return false;
    refresh_forecast(client, job->seconds_to_finish == 0); /* it has joined since the last */

    struct outlook outlook = outlook_of(client, &job->line);
    struct primenet_progress now = {
        .stage = "",
        .fraction = outlook.fraction,
        .seconds_to_finish = outlook.seconds_left,
        .seconds_to_next_report = client->config->primenet.check_in_seconds,
    };
    if (outlook.progress) {
        now.stage = outlook.progress->stage;
        now.fraction = outlook.progress->fraction;
        now.fft_length = outlook.progress->fft_length;
    }
    if (has_new_interim(job)) {
        now.iteration = job->progress->interim.iteration;
        now.res64 = job->progress->interim.res64;
        now.error_code = result_error_code(&job->progress->errors);
    }
    client->check_in.interim = now.iteration;
    client->check_in.line = job->line;
    client->check_in.promised_at = loop_now(client->loop) + now.seconds_to_finish;
    transact(lane, primenet_check_in(client_worker_of(client, job), job->line.assignment_id, &now),
             checked_in, NULL);
    return true;
}

const struct step step_check_in = {"check in", begin_check_in};

void check_in_hurry(struct primenet *client)
{
    client->check_in.forecast_at = 0;
    client->check_in.opened_by = 0;
    struct job *job;
    TAILQ_FOREACH (job, &client->queue->waiting, link)
        job->checked_in_at = 0;
}

void check_in_hurry_for(struct primenet *client, const struct workline *line)
{
    for (struct job *job = NULL; (job = assignment_next(client->queue, line, job));)
        job->checked_in_at = 0;
}
