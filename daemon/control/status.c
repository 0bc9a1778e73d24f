#include "daemon/control/status.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/log.h"
#include "base/memory.h"
#include "daemon/control/describe.h"
#include "daemon/control/figures.h"
#include "daemon/control/health.h"
#include "daemon/control/metrics.h"
#include "protocol/control.h"
#include "protocol/headline.h"

static void put_integer(json_t *object, const char *key, uint64_t value)
{
    json_object_set_new(object, key, json_integer((json_int_t)value));
}

/* A speed of 0 is one that the job does not have. */
static void put_speed(json_t *object, const char *key, double speed)
{
    json_object_set_new(object, key, real_if(speed > 0, speed));
}

static json_t *running_job(const struct cards *cards, const struct job *job)
{
    if (!job)
        return json_null();
    json_t *entry = describe_waiting(cards, job);
    const struct work_progress *progress = job->progress;
    if (!progress)
        return entry;
    json_t *res64 = json_null();
    if (progress->res64_iteration)
        res64 = json_sprintf("%016" PRIX64, progress->res64);
    json_object_set_new(entry, "stage", json_string(progress->stage));
    json_object_set_new(entry, "detail", text_if_any(progress->detail));
    put_integer(entry, "iteration", progress->iteration);
    put_integer(entry, "iterations", progress->iterations);
    json_object_set_new(entry, "res64", res64);
    put_integer(entry, "res64_iteration", progress->res64_iteration);
    put_integer(entry, "fft_length", progress->fft_length);
    put_speed(entry, "us_per_iteration", progress->us_per_iteration);
    put_speed(entry, "ghz_days_per_day", progress->ghz_days_per_day);
    put_speed(entry, "stage2_us_per_prime", progress->stage2_us_per_prime);
    put_speed(entry, "seconds_per_curve", work_seconds_per_curve(progress));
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
    if (daemon->scheduler.budget.is_spent)
        return "the budget is spent";
    if (daemon->queue.waiting_count)
        return "nothing in the queue is for it; see `owlctl queue`, and `owlctl add` more";
    if (daemon->scheduler.leaving)
        return "owld is leaving; `owlctl resume` undoes that";
    if (*daemon->config.work_folder)
        return "the queue is empty; put lines in worktodo.add, in the work folder";
    if (*daemon->config.user)
        return "the queue is empty, and PrimeNet has sent no work; try `owlctl sync`";
    return "the queue is empty; `owlctl add EXPONENT`, or set `user` in owld.conf";
}

static struct text why_resting(const struct gpu *gpu)
{
    if (gpu->is_cooling)
        return text_printf("it is cooling down to %.0f C",
                           gpu->config->rest_celsius - GPU_COOLING_DEGREES);
    const double wait = hours_stretch(&gpu->config->hours, time_of_day(time(NULL)), 1);
    return text_printf("its hours begin in %s", text_duration(wait).chars);
}

static void put_readings(json_t *entry, const struct gpu *gpu)
{
    json_object_set_new(entry, "celsius", real_if(true, gpu->readings.celsius));
    json_object_set_new(entry, "watts", real_if(true, gpu->readings.watts));
    json_object_set_new(entry, "megahertz", real_if(true, gpu->readings.megahertz));
    json_object_set_new(entry, "joules", real_if(gpu->joules > 0, gpu->joules));
}

static json_t *gpu_entry(const struct daemon *daemon, const struct gpu *gpu,
                         const struct tally *tally)
{
    static const char *const states[] = {[GPU_STARTING] = "starting",
                                         [GPU_READY] = "running",
                                         [GPU_RESTING] = "resting",
                                         [GPU_PAUSED] = "paused",
                                         [GPU_FAILED] = "failed"};
    const double now = loop_now(&daemon->loop);
    const bool failed = gpu->state == GPU_FAILED;
    const double pause_seconds = fmax(gpu->resume_at - now, 0);
    const struct text rest = why_resting(gpu);
    const struct text pause = text_printf("it resumes in %s", text_duration(pause_seconds).chars);
    const char *state = states[gpu->state], *reason = NULL;
    if (failed) {
        reason = gpu->failure.text;
    } else if (gpu->state == GPU_RESTING) {
        reason = rest.chars;
    } else if (gpu->state == GPU_PAUSED && gpu->resume_at > 0) {
        reason = pause.chars;
    } else if (gpu_is_idle(gpu)) {
        state = "idle";
        reason = why_idle(daemon, tally);
    }

    const struct device_info *info = &gpu->device.info;
    json_t *entry = json_object();
    put_integer(entry, "number", gpu->device.number);
    json_object_set_new(entry, "name", control_text(info->name));
    json_object_set_new(entry, "pci", text_if_any(info->pci));
    json_object_set_new(entry, "uuid", text_if_any(info->uuid));
    json_object_set_new(entry, "is_gpu", json_boolean(info->is_gpu));
    json_object_set_new(entry, "state", json_string(state));
    json_object_set_new(entry, "reason", text_if_any(reason));
    json_object_set_new(entry, "state_seconds", real_if(failed, now - gpu->failed_at));
    json_object_set_new(entry, "retry_seconds", real_if(failed, fmax(gpu->retry_at - now, 0)));
    json_object_set_new(entry, "job", running_job(&daemon->cards, gpu_current_job(gpu)));
    struct job *working[GPU_JOBS_MAX];
    put_integer(entry, "jobs_at_once", gpu_working_jobs(gpu, working));
    json_object_set_new(entry, "pause_seconds", real_if(gpu->resume_at > 0, pause_seconds));
    put_integer(entry, "errors", gpu->errors);
    put_integer(entry, "failures", gpu->failures);
    put_integer(entry, "errors_ever", gpu->errors_ever);
    put_integer(entry, "failures_ever", gpu->failures_ever);
    json_object_set_new(entry, "busy_seconds", json_real(gpu->busy_seconds));
    put_readings(entry, gpu);
    return entry;
}

static json_t *queue_entry(const struct queue *queue, const struct tally *tally)
{
    json_t *entry = json_object();
    put_integer(entry, "jobs", queue->waiting_count);
    put_integer(entry, "parked", tally->parked);
    put_integer(entry, "held", tally->held);
    json_object_set_new(entry, "seconds", real_if(true, tally->seconds));
    return entry;
}

static json_t *outbox_entry(const struct queue *queue, const struct disk *disk)
{
    json_t *entry = json_object();
    put_integer(entry, "jobs", queue->outbox_count);
    json_object_set_new(entry, "oldest_seconds",
                        age_of(queue->outbox_count ? disk->oldest_unsent : 0));
    put_integer(entry, "refused", queue->refused_count);
    put_integer(entry, "withheld", queue->withheld_count);
    return entry;
}

static json_t *disk_entry(const struct queue *queue, const struct disk *disk)
{
    json_t *entry = json_object();
    put_integer(entry, "free", disk->free);
    put_integer(entry, "reserved", queue->reserved);
    json_object_set_new(entry, "error", text_if_any(disk->failing ? disk->failure.text : NULL));
    return entry;
}

static json_t *process_entry(const struct daemon *daemon, double uptime_seconds)
{
    const char *stopping = NULL;
    if (daemon->loop.stopping)
        stopping = "now";
    else if (daemon->scheduler.after_job)
        stopping = "after_job";

    json_t *entry = json_pack("{ss}", "version", OWLD_VERSION);
    json_object_set_new(entry, "host", control_text(daemon->host));
    put_integer(entry, "pid", (uint64_t)getpid());
    json_object_set_new(entry, "uptime_seconds", json_real(uptime_seconds));
    json_object_set_new(entry, "stopping", text_if_any(stopping));
    json_object_set_new(entry, "restarting", json_boolean(daemon->loop.restarting));
    json_object_set_new(entry, "leaving", json_boolean(daemon->scheduler.leaving));
    json_object_set_new(entry, "has_left", json_boolean(daemon->scheduler.has_left));
    const double seconds_left = budget_seconds_left(&daemon->scheduler.budget);
    const double jobs_left = budget_jobs_left(&daemon->scheduler.budget);
    json_object_set_new(entry, "budget_seconds",
                        real_if(isfinite(seconds_left), fmax(seconds_left, 0)));
    json_object_set_new(entry, "budget_jobs",
                        isfinite(jobs_left) ? json_integer((json_int_t)jobs_left) : json_null());
    put_integer(entry, "log_lines_dropped", log_count_dropped());
    return entry;
}

json_t *status_report(void *data)
{
    const struct status *status = data;
    struct daemon *daemon = status->daemon;
    struct cards *cards = &daemon->cards;
    const struct tally tally = tally_queue(cards);
    const double uptime_seconds = loop_now(&daemon->loop) - daemon->started_at;
    json_t *primenet = primenet_status(status->primenet);
    json_t *notices = health_notices(&(struct health){cards, &daemon->scheduler, &daemon->discovery,
                                                      &tally, primenet, uptime_seconds});
    bool healthy = json_array_size(notices) == 0;
    json_t *gpus = json_array();
    for (const struct gpu *gpu = cards->gpus; gpu < cards->gpus + cards->count; gpu++) {
        json_array_append_new(gpus, gpu_entry(daemon, gpu, &tally));
        healthy &= gpu->state != GPU_FAILED;
    }

    json_t *report = process_entry(daemon, uptime_seconds);
    json_object_set_new(report, "healthy", json_boolean(healthy));
    json_object_set_new(report, "gpus", gpus);
    json_object_set_new(report, "notices", notices);
    json_object_set_new(report, "queue", queue_entry(&daemon->queue, &tally));
    json_object_set_new(report, "outbox", outbox_entry(&daemon->queue, &daemon->disk));
    json_object_set_new(report, "disk", disk_entry(&daemon->queue, &daemon->disk));
    json_object_set_new(report, "primenet", primenet);
    json_object_set_new(report, "has_work_folder", json_boolean(*daemon->config.work_folder));
    char *headline = headline_of(report);
    json_object_set_new(report, "headline", json_string(headline));
    free(headline);
    return report;
}

static void request_status(struct request *request)
{
    request_reply(request, status_report(request->context));
}

char *status_metrics(void *data)
{
    const struct status *status = data;
    const struct daemon *daemon = status->daemon;
    json_t *report = status_report(data);
    char *text = metrics_text(report, &daemon->config, &daemon->disk, &daemon->events);
    json_decref(report);
    return text;
}

static void request_metrics(struct request *request)
{
    char *text = status_metrics(request->context);
    request_reply(request, json_pack("{so}", "text", control_text(text)));
    free(text);
}

static void request_ack(struct request *request)
{
    struct notices *notices = request->context;
    request->reply = json_pack("{sI}", "cleared", (json_int_t)json_object_size(notices->shown));
    notices_acknowledge(notices, request_conclude, request);
}

void status_serve(struct server *server, struct status *status)
{
    server_register(server, "status", "", request_status, status);
    server_register(server, "metrics", "", request_metrics, status);
    server_register(server, "ack", "", request_ack, &status->daemon->notices);
}
