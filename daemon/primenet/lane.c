#include "daemon/primenet/lane.h"

#include <math.h>
#include <stdarg.h>

#include "base/log.h"

enum { BACKOFF_MAX_SECONDS = 1800, RETRY_AFTER_MAX_SECONDS = 86400, QUIET_FAILURES = 3 };

/* Finding nothing to do takes time in proportion to the queue, so an idle lane does not look
 * again after each request of a busy one. */
#define REST_SECONDS 0.05

double backoff_seconds(double first, unsigned failures)
{
    uint16_t dice = 0;
    uv_random(NULL, NULL, &dice, sizeof dice, 0, NULL);
    return fmin(first * exp2(failures - 1.0), BACKOFF_MAX_SECONDS) * (1 - dice / 131072.0);
}

void network_look_in(struct network *network, double seconds)
{
    uint64_t milliseconds = (uint64_t)ceil(1000 * fmax(seconds, 0));
    if (network->http && (!uv_is_active((uv_handle_t *)&network->timer) ||
                          milliseconds < uv_timer_get_due_in(&network->timer)))
        uv_timer_start(&network->timer, network->look, milliseconds, 0);
}

static bool try_step(struct lane *lane, const struct step *step)
{
    lane->job = 0;
    lane->step = step;
    if (step->begin(lane))
        return true;
    lane->step = NULL;
    return false;
}

static void advance(struct lane *lane)
{
    if (!lane->steps[++lane->cursor])
        lane->cursor = 0;
}

static void forget_halt(struct lane *lane)
{
    if (lane->halted_by)
        notice_clear(lane->network->notices, lane->server);
    lane->halted_by = NULL;
}

void lane_run(struct lane *lane)
{
    if (lane->step)
        return;
    double wait = fmax(lane->retry_at, lane->rests_until) - loop_now(lane->network->loop);
    if (wait > 0) {
        network_look_in(lane->network, wait);
        return;
    }
    if (lane->first && try_step(lane, lane->first))
        return;
    for (size_t tried = 0; lane->steps[tried]; tried++, advance(lane))
        if (try_step(lane, lane->steps[lane->cursor]))
            return;

    lane->rests_until = loop_now(lane->network->loop) + REST_SECONDS;

    /* Whatever failed is no longer wanted. */
    lane->cursor = 0;
    lane->trouble[0] = 0;
    forget_halt(lane);
}

static void dispatch(void *data, const struct http_reply *reply)
{
    struct lane *lane = data;
    if (!reply->failure && reply->status == 200)
        lane->last_contact = loop_now(lane->network->loop);
    if (reply->retry_after_seconds > 0)
        lane->retry_at = loop_now(lane->network->loop) +
                         fmin(reply->retry_after_seconds, RETRY_AFTER_MAX_SECONDS);
    lane->on_reply(lane, reply);
}

bool lane_send(struct lane *lane, struct http_request request,
               void (*on_reply)(struct lane *lane, const struct http_reply *reply))
{
    const struct config *config = lane->network->config;
    request.ca_file = config->primenet.ca_file[0] ? config->primenet.ca_file : NULL;
    request.timeout_seconds += config->primenet.timeout_seconds;
    if (!request.reply_limit)
        request.reply_limit = PRIMENET_REPLY_MAX;
    lane->on_reply = on_reply;
    bool may_send = lane->network->http && config->user[0];
    if (may_send)
        http_send(lane->network->http, &request, dispatch, lane);
    else
        lane_continue(lane);
    json_decref(request.query);
    json_decref(request.form);
    return may_send;
}

bool lane_accepts(struct lane *lane, const struct http_reply *reply)
{
    if (reply->failure)
        lane_fail(lane, "%s", reply->failure);
    else if (reply->status != 200)
        lane_fail(lane, "HTTP status %ld", reply->status);
    return !reply->failure && reply->status == 200;
}

static void release(struct lane *lane)
{
    lane->step = NULL;
    network_look_in(lane->network, 0);
}

void lane_reset(struct lane *lane)
{
    forget_halt(lane);
    lane->failures = 0;
    lane->retry_at = lane->rests_until = 0;
    lane->trouble[0] = 0;
}

void lane_continue(struct lane *lane)
{
    if (lane->step == lane->halted_by)
        forget_halt(lane);
    lane->trouble[0] = 0;
    release(lane);
}

void lane_done(struct lane *lane)
{
    if (lane->failures >= QUIET_FAILURES)
        log_info("%s answers again", lane->server);
    lane->failures = 0;
    lane_continue(lane);
}

static void fail(struct lane *lane, const char *reason, double wait)
{
    snprintf(lane->trouble, sizeof lane->trouble, "cannot %s: %s", lane->step->doing, reason);
    lane->retry_at = fmax(lane->retry_at, loop_now(lane->network->loop) + wait);
    if (lane->job)
        lane->bookmarks[lane->cursor].has_failed = true;
    if (lane->step != lane->first)
        advance(lane);
    release(lane);
}

void lane_fail(struct lane *lane, const char *format, ...)
{
    char reason[sizeof lane->trouble];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);

    fail(lane, reason, backoff_seconds(1, ++lane->failures));
    log_line(lane->failures < QUIET_FAILURES ? LOG_INFO : LOG_WARNING,
             "%s: %s; trying again in %.0f s", lane->server, lane->trouble,
             ceil(lane->retry_at - loop_now(lane->network->loop)));
}

void lane_halt(struct lane *lane, const char *reason, const char *advice)
{
    lane->halted_by = lane->step;
    fail(lane, reason, RARE_RETRY_SECONDS);
    notice_set(lane->network->notices, lane->server,
               "%s: %s\n  All results are kept; `owlctl results --unsent` prints them.\n  %s",
               lane->server, lane->trouble, advice);
}

void lane_stored(void *data, const struct error *err)
{
    if (err)
        lane_fail(data, "%s", err->text);
    else
        lane_done(data);
}

static struct job *find_in(const struct lane *lane, const struct job_list *jobs, uint64_t id)
{
    struct job *job = queue_find(lane->network->queue, id);
    return job && job->list == jobs ? job : NULL;
}

/* NULL for the head of the list. */
static struct job *resume(const struct lane *lane, const struct job_list *jobs)
{
    const struct bookmark *bookmark = &lane->bookmarks[lane->cursor];
    struct job *job = find_in(lane, jobs, bookmark->job);
    if (!job)
        return find_in(lane, jobs, bookmark->next_job);
    return bookmark->has_failed ? TAILQ_NEXT(job, link) : job;
}

static struct job *first_wanted(const struct lane *lane, struct job *job, const struct job *end,
                                lane_wants *wanted)
{
    for (; job != end; job = TAILQ_NEXT(job, link))
        if (wanted(lane, job))
            return job;
    return NULL;
}

struct job *lane_pick(struct lane *lane, struct job_list *jobs, lane_wants *wanted)
{
    struct job *start = resume(lane, jobs);
    struct job *job = first_wanted(lane, start, NULL, wanted);
    if (!job)
        job = first_wanted(lane, TAILQ_FIRST(jobs), start, wanted);

    struct bookmark *bookmark = &lane->bookmarks[lane->cursor];
    *bookmark = (struct bookmark){0};
    if (!job)
        return NULL;
    lane->job = bookmark->job = job->id;
    if (TAILQ_NEXT(job, link))
        bookmark->next_job = TAILQ_NEXT(job, link)->id;
    return job;
}
