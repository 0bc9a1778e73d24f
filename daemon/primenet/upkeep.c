#include "daemon/primenet/upkeep.h"

#include <math.h>

#include "base/log.h"
#include "daemon/primenet/account.h"
#include "daemon/primenet/assignments.h"
#include "daemon/primenet/identity.h"
#include "daemon/schedule/forecast.h"

/* A promised end is corrected early if it is off by this much, and by a tenth of what is left. */
enum { SLACK_SECONDS = 3600 };

/* What we promise for a job that no GPU will take just now. */
enum { STALLED_SECONDS = 7 * 86400 };

static bool is_assigned(const struct job *job)
{
    return job->line.assignment_id[0] && job->line.exponent < PRIMENET_EXPONENT_END;
}

static double seconds_left(const struct job *job)
{
    return job->seconds_to_finish < 0 ? STALLED_SECONDS : job->seconds_to_finish;
}

/* Whether the job was begun before this start-up, and has yet to tell how far it is. */
static bool is_unopened(const struct primenet *client, const struct job *job)
{
    return job->tray == TRAY_RUNNING && !job->progress && job->id < client->first_new_job;
}

static bool awaits_check_in(const struct lane *lane, const struct job *job)
{
    if (!is_assigned(job) || job->tray == TRAY_FINISHED)
        return false;
    double now = loop_now(lane->client->loop), left = seconds_left(job);
    if (is_unopened(lane->client, job) && now < lane->client->opened_by)
        return false;
    return job->checked_in_at == 0 ||
           now - job->checked_in_at >= lane->client->config->primenet.check_in_seconds ||
           fabs(now + left - job->promised_at) > fmax(SLACK_SECONDS, left / 10);
}

/* A mistyped or expired id undoes neither the operator's wish nor the greater part of a job. */
static bool outlives_its_id(const struct primenet *client, const struct job *job)
{
    bool is_well_on = job->progress ? job->progress->fraction >= 0.5 : is_unopened(client, job);
    return job->line.type != WORK_CERT && (job->gpu == ANY_GPU || is_well_on);
}

static void checked_in(struct lane *lane, const struct primenet_reply *reply)
{
    struct job *job = queue_find(lane->client->queue, lane->job);
    if (!job || job->tray == TRAY_FINISHED) {
        lane_done(lane);
        return;
    }
    job->checked_in_at = loop_now(lane->client->loop);
    job->promised_at = lane->client->promised_at;
    bool cancelled =
        reply->code == PRIMENET_UNKNOWN_ASSIGNMENT || reply->code == PRIMENET_NOT_NEEDED;
    if (reply->code != PRIMENET_OK)
        log_warning("PrimeNet %s %s: %s", cancelled ? "has cancelled" : "refuses the progress of",
                    workline_describe(&job->line).chars, transaction_refusal(reply).text);
    if (!cancelled) {
        lane_done(lane);
        return;
    }
    identity_spend_id(&lane->client->identity, job->line.assignment_id);
    if (reply->code == PRIMENET_UNKNOWN_ASSIGNMENT && outlives_its_id(lane->client, job))
        assignment_set_id(lane, job, "");
    else
        queue_drop(lane->client->queue, job, lane_stored, lane);
}

/* A forecast takes time in proportion to the queue, so one serves for a second of check-ins,
 * unless a job has joined at either end. */
static void refresh_forecast(struct primenet *client)
{
    const struct job *last = TAILQ_LAST(&client->queue->waiting, job_list);
    const struct job *first = TAILQ_FIRST(&client->queue->waiting);
    if (!first || (loop_now(client->loop) < client->forecast_at + 1 &&
                   first->seconds_to_finish != 0 && last->seconds_to_finish != 0))
        return;
    double busy[DEVICES_MAX];
    forecast_queue(client->cards, busy);
    client->forecast_at = loop_now(client->loop);
}

static bool begin_check_in(struct lane *lane)
{
    struct primenet *client = lane->client;
    refresh_forecast(lane->client);
    const struct job *job = lane_pick(lane, &client->queue->waiting, awaits_check_in);
    if (!job)
        return false;
    struct primenet_progress now = {
        .stage = job->progress ? job->progress->stage : "",
        .fraction = job->progress ? job->progress->fraction : 0,
        .fft_length = job->progress ? job->progress->fft_length : 0,
        .seconds_to_finish = seconds_left(job),
        .seconds_to_next_report = client->config->primenet.check_in_seconds,
    };
    lane->client->promised_at = loop_now(client->loop) + now.seconds_to_finish;
    transact(lane, primenet_check_in(job_worker(client, job), job->line.assignment_id, &now),
             checked_in);
    return true;
}

const struct step step_check_in = {"check in", begin_check_in};

/* Whatever the answer, asking again would not change it. */
static void given_back(struct lane *lane, const struct primenet_reply *reply)
{
    struct primenet *client = lane->client;
    struct job *job = queue_find(lane->client->queue, lane->job);
    if (reply->code != PRIMENET_OK && reply->code != PRIMENET_UNKNOWN_ASSIGNMENT) {
        log_warning("PrimeNet does not take back an assignment, which will expire instead: %s",
                    transaction_refusal(reply).text);
        identity_spend_id(&client->identity, job ? job->line.assignment_id : client->stray_id);
    }
    if (job) {
        log_info("gave back %s", workline_describe(&job->line).chars);
        queue_drop(lane->client->queue, job, lane_stored, lane);
    } else {
        client->stray_id[0] = 0;
        lane_done(lane);
    }
}

static bool awaits_return(const struct lane *lane, const struct job *job)
{
    (void)lane;
    return !job->results && job->line.exponent < PRIMENET_EXPONENT_END;
}

static bool begin_give_back(struct lane *lane)
{
    if (lane->client->stray_id[0]) {
        transact(lane, primenet_give_back(lane->client->stray_id), given_back);
        return true;
    }
    struct job *job = lane_pick(lane, &lane->client->queue->outbox, awaits_return);
    if (job && is_assigned(job))
        transact(lane, primenet_give_back(job->line.assignment_id), given_back);
    else if (job)
        queue_drop(lane->client->queue, job, lane_stored, lane);
    return job != NULL;
}

const struct step step_give_back = {"give back work", begin_give_back};
