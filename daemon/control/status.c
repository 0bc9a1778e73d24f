#include "daemon/control/status.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/log.h"
#include "base/memory.h"
#include "daemon/control/figures.h"
#include "daemon/control/jobs.h"
#include "daemon/control/metrics.h"
#include "daemon/schedule/forecast.h"
#include "protocol/control.h"

enum { NOTICES_SHOWN = 20 };

/* The state of the queue, from one pass over it. */
struct tally {
    size_t parked;
    const struct job *first_parked, *first_delayed;
    double seconds;
};

static json_t *age_of(time_t then)
{
    return real_if(then > 0, fmax(difftime(time(NULL), then), 0));
}

static json_t *running_job(const struct daemon *daemon, const struct job *job)
{
    json_t *entry = jobs_describe(&daemon->cards, job);
    const struct work_progress *at = job->progress;
    if (!at)
        return entry;
    json_object_update_new(
        entry,
        json_pack("{ss so sI sI so? sI sI so so so}", "stage", at->stage, "detail",
                  text_if_any(at->detail), "iteration", (json_int_t)at->iteration, "iterations",
                  (json_int_t)at->iterations, "res64",
                  at->res64_iteration ? json_sprintf("%016" PRIX64, at->res64) : NULL,
                  "res64_iteration", (json_int_t)at->res64_iteration, "fft_length",
                  (json_int_t)at->fft_length, "us_per_iteration",
                  real_if(at->us_per_iteration > 0, at->us_per_iteration), "ghz_days_per_day",
                  real_if(at->ghz_days_per_day > 0, at->ghz_days_per_day), "stage2_us_per_prime",
                  real_if(at->stage2_us_per_prime > 0, at->stage2_us_per_prime)));
    return entry;
}

static const char *why_idle(const struct daemon *daemon, const struct tally *tally)
{
    if (daemon->loop.stopping || daemon->scheduler.after_job)
        return "owld is stopping";
    if (daemon->disk.failing)
        return "the state directory takes no writes";
    if (tally->first_delayed)
        return tally->first_delayed->trouble;
    if (daemon->queue.waiting_count)
        return "nothing in the queue is for it; see `owlctl queue`, and `owlctl add` more";
    if (*daemon->config.user)
        return "the queue is empty, and PrimeNet has sent no work; try `owlctl sync`";
    return "the queue is empty; `owlctl add EXPONENT`, or set `user` in owld.conf";
}

static json_t *gpu_entry(const struct daemon *daemon, const struct gpu *gpu,
                         const struct tally *tally)
{
    static const char *const states[] = {"starting", "running", "paused", "failed"};
    const struct device_info *info = &gpu->device.info;
    const struct job *job = gpu_current_job(gpu);
    bool failed = gpu->state == GPU_FAILED, idle = gpu->state == GPU_READY && !gpu->job_count;
    const char *reason = failed ? gpu->failure.text : idle ? why_idle(daemon, tally) : NULL;
    return json_pack("{si so so so sb ss so so so so? sI sI sf}", "number", gpu->device.number,
                     "name", control_text(info->name), "pci", text_if_any(info->pci), "uuid",
                     text_if_any(info->uuid), "is_gpu", info->is_gpu, "state",
                     idle ? "idle" : states[gpu->state], "reason", text_if_any(reason),
                     "state_seconds", real_if(failed, loop_now(&daemon->loop) - gpu->failed_at),
                     "retry_seconds",
                     real_if(failed, fmax(gpu->retry_at - loop_now(&daemon->loop), 0)), "job",
                     job ? running_job(daemon, job) : NULL, "errors", (json_int_t)gpu->errors,
                     "failures", (json_int_t)gpu->failures, "busy_seconds", gpu->busy_seconds);
}

static struct tally count_queue(struct daemon *daemon)
{
    struct tally tally = {0};
    double busy[DEVICES_MAX];
    forecast_queue(&daemon->cards, busy);
    for (struct job *job = TAILQ_FIRST(&daemon->queue.waiting); job; job = TAILQ_NEXT(job, link)) {
        tally.seconds = fmax(tally.seconds, job->seconds_to_finish);
        if (job->seconds_to_finish < 0 && cards_is_parked(&daemon->cards, job)) {
            tally.first_parked = tally.parked++ ? tally.first_parked : job;
        } else if (!tally.first_delayed && job->not_before > loop_now(&daemon->loop)) {
            tally.first_delayed = job;
        }
    }
    return tally;
}

/* Takes over the text. */
static void add_notice(json_t *notices, const char *key, char *text, time_t since)
{
    json_array_append_new(notices, json_pack("{so so so}", "key", control_text(key), "text",
                                             control_text(text), "age_seconds", age_of(since)));
    free(text);
}

/* Conditions that no acknowledgement can clear. */
static void add_conditions(json_t *notices, const struct daemon *daemon, const struct tally *tally)
{
    const struct disk *disk = &daemon->disk;
    const char *path = daemon->state->path;
    if (disk->failing || !LIST_EMPTY(&daemon->queue.failures))
        add_notice(notices, "disk",
                   memory_printf("Cannot write to %s: %s\nAll that was saved is intact, and work "
                                 "resumes once that is mended.",
                                 path,
                                 disk->failing ? disk->failure.text : daemon->queue.failure.text),
                   0);
    else if (disk->low)
        add_notice(notices, "disk",
                   memory_printf("%s is short of space. Free some, or raise disk_limit.", path), 0);
    if (tally->parked)
        add_notice(notices, "parked",
                   memory_printf("%s parked, first %s: %s\nMend that and run `owlctl resume`, or "
                                 "`owlctl remove %" PRIu64 "`.",
                                 text_count((long long)tally->parked, "job").chars,
                                 workline_describe(&tally->first_parked->line).chars,
                                 tally->first_parked->trouble
                                     ? tally->first_parked->trouble
                                     : "no GPU is set to do this kind of work",
                                 tally->first_parked->id),
                   0);
    if (*daemon->discovery.missing.text)
        add_notice(notices, "missing",
                   memory_printf("Waiting for a card: %s", daemon->discovery.missing.text), 0);
    if (daemon->discovery.task)
        add_notice(notices, "discovery", memory_printf("Waiting for the driver to list its GPUs."),
                   0);
}

/* Primes come first, and are never among those left out. */
static json_t *list_notices(const struct daemon *daemon, const struct tally *tally)
{
    json_t *primes = json_array(), *others = json_array(), *notice = NULL;
    const char *key = NULL;
    size_t left_out = 0;
    add_conditions(others, daemon, tally);
    json_object_foreach (daemon->notices.shown, key, notice) {
        json_t *list = notice_is_of_prime(key) ? primes : others;
        const char *text = json_string_value(json_object_get(notice, "text"));
        if (list == others && json_array_size(others) >= NOTICES_SHOWN)
            left_out++;
        else
            add_notice(list, key, memory_printf("%s", text ? text : key),
                       (time_t)json_integer_value(json_object_get(notice, "time")));
    }
    if (left_out)
        add_notice(others, "more", memory_printf("And %zu more, which the log has.", left_out), 0);
    json_array_extend(primes, others);
    json_decref(others);
    return primes;
}

static json_t *status_report(const struct status *status)
{
    struct daemon *daemon = status->daemon;
    const struct queue *queue = &daemon->queue;
    const struct disk *disk = &daemon->disk;
    struct tally tally = count_queue(daemon);
    json_t *gpus = json_array(), *notices = list_notices(daemon, &tally);
    bool healthy = json_array_size(notices) == 0;
    for (const struct gpu *gpu = daemon->cards.gpus; gpu < daemon->cards.gpus + daemon->cards.count;
         gpu++) {
        json_array_append_new(gpus, gpu_entry(daemon, gpu, &tally));
        healthy &= gpu->state != GPU_FAILED;
    }
    json_t *report =
        json_pack("{ss so si sf sb ss? so so}", "version", OWLD_VERSION, "host",
                  control_text(daemon->host), "pid", (int)getpid(), "uptime_seconds",
                  loop_now(&daemon->loop) - daemon->started_at, "healthy", healthy, "stopping",
                  daemon->loop.stopping         ? "now"
                  : daemon->scheduler.after_job ? "after_job"
                                                : NULL,
                  "gpus", gpus, "notices", notices);
    json_object_set_new(report, "queue",
                        json_pack("{sI sI so}", "jobs", (json_int_t)queue->waiting_count, "parked",
                                  (json_int_t)tally.parked, "seconds",
                                  real_if(true, tally.seconds)));
    json_object_set_new(report, "outbox",
                        json_pack("{sI so sI}", "jobs", (json_int_t)queue->outbox_count,
                                  "oldest_seconds",
                                  age_of(queue->outbox_count ? disk->oldest_unsent : 0), "refused",
                                  (json_int_t)queue->refused_count));
    json_object_set_new(report, "disk",
                        json_pack("{sI sI so}", "free", (json_int_t)disk->free, "reserved",
                                  (json_int_t)queue->reserved, "error",
                                  text_if_any(disk->failing ? disk->failure.text : NULL)));
    json_object_set_new(report, "log_lines_dropped", json_integer((json_int_t)log_count_dropped()));
    json_object_set_new(report, "primenet", primenet_status(status->primenet));
    return report;
}

static void request_status(struct request *request)
{
    request_reply(request, status_report(request->context));
}

static char *print_metrics(void *data)
{
    const struct status *status = data;
    const struct daemon *daemon = status->daemon;
    json_t *report = status_report(status);
    char *text = metrics_text(report, &daemon->config, &daemon->disk, &daemon->events);
    json_decref(report);
    return text;
}

static void request_metrics(struct request *request)
{
    char *text = print_metrics(request->context);
    request_reply(request, json_pack("{so}", "text", control_text(text)));
    free(text);
}

static void request_ack(struct request *request)
{
    struct notices *notices = request->context;
    request->reply = json_pack("{sI}", "cleared", (json_int_t)json_object_size(notices->shown));
    notices_acknowledge(notices, request_conclude, request);
}

static char *print_report(void *status)
{
    size_t size = 0;
    json_t *report = status_report(status);
    char *text = control_encode(report, &size);
    json_decref(report);
    return text;
}

static int open_web(struct status *status, struct error *err)
{
    static const struct web_resource resources[] = {
        {"/status.json", "application/json", print_report},
        {NULL, "text/plain; version=0.0.4; charset=utf-8", print_metrics},
    };
    const char *where = status->daemon->config.metrics_listen;
    struct sockaddr_storage address = {0};
    status->web = (struct web){resources, status};
    if (config_parse_address(where, &address, err) < 0 ||
        web_open(&status->web, &status->daemon->loop, &address, err) < 0)
        return error_context(err, "metrics_listen = %s", where);
    return 0;
}

int status_serve(struct server *server, struct status *status, struct error *err)
{
    server_register(server, "status", "", request_status, status);
    server_register(server, "metrics", "", request_metrics, status);
    server_register(server, "ack", "", request_ack, &status->daemon->notices);
    if (*status->daemon->config.metrics_listen)
        return open_web(status, err);
    return 0;
}

void status_close(struct status *status)
{
    web_close(&status->web);
}
