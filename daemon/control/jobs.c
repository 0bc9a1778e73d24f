#include "daemon/control/jobs.h"

#include "daemon/control/figures.h"
#include "daemon/schedule/forecast.h"
#include "daemon/schedule/scheduler.h"
#include "protocol/control.h"

enum { PAGE_SIZE = 500 };

static json_t *reason_of(const struct cards *cards, const struct job *job)
{
    const char *reason = scheduler_why_waiting(cards, job);
    return job->begun || job->results || !*reason ? json_null() : control_text(reason);
}

static const char *state_of(const struct cards *cards, const struct job *job)
{
    if (job->begun || job->results)
        return "running";
    if (job->held || job->objection)
        return "held";
    return cards_is_parked(cards, job) ? "parked" : "queued";
}

json_t *jobs_describe(const struct cards *cards, const struct job *job)
{
    struct workline shown = job->line;
    char line[WORKLINE_MAX];
    *shown.assignment_id = '\0';
    shown.may_reserve |= *job->line.assignment_id != '\0';
    workline_format(&shown, line);

    return json_pack(
        "{sI ss ss sI sb ss so so? so so so?}", "job", (json_int_t)job->id, "work",
        workline_describe(&job->line).chars, "line", line, "exponent",
        (json_int_t)job->line.exponent, "assigned", *job->line.assignment_id != '\0', "state",
        state_of(cards, job), "reason", reason_of(cards, job), "gpu",
        job->begun ? json_integer(job->runner->device.number) : NULL, "fraction",
        real_if(job->progress || job->tray == TRAY_QUEUED,
                job->progress ? job->progress->fraction : 0),
        "eta_seconds", real_if(job->seconds_to_finish >= 0, job->seconds_to_finish), "proof_power",
        job_makes_proof(job) && job->tray != TRAY_QUEUED ? json_integer(job->proof_power) : NULL);
}

static void request_queue(struct request *request)
{
    struct cards *cards = request->context;
    json_int_t from = 0;
    if (!request_read_from(request, &from))
        return;
    /* A page begins at a job, so that those which end meanwhile do not shift it. */
    struct job *job = queue_find(cards->queue, (uint64_t)from);
    if (!job || job->list != &cards->queue->waiting) {
        job = TAILQ_FIRST(&cards->queue->waiting);
        while (job && job->id < (uint64_t)from)
            job = TAILQ_NEXT(job, link);
    }
    double busy[DEVICES_MAX];
    if (!from)
        forecast_queue(cards, busy);

    json_t *jobs = json_array();
    for (; job && json_array_size(jobs) < PAGE_SIZE; job = TAILQ_NEXT(job, link))
        if (job->tray != TRAY_FINISHED || job->results)
            json_array_append_new(jobs, jobs_describe(cards, job));
    request_reply(request, json_pack("{so so*}", "jobs", jobs, "next",
                                     job ? json_integer((json_int_t)job->id) : NULL));
}

void jobs_serve(struct server *server, struct cards *cards)
{
    server_register(server, "queue", " from ", request_queue, cards);
}
