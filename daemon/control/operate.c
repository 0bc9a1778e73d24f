/* The requests that steer the daemon and its GPUs. */
#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "base/memory.h"
#include "daemon/cards/roster.h"
#include "daemon/control/requests.h"
#include "daemon/primenet/primenet.h"
#include "daemon/report/notices.h"
#include "daemon/schedule/scheduler.h"

struct reloading {
    struct daemon *daemon;
    struct request *request;
    struct config config;
    int rc;
    struct error err;
};

static bool names_gpu(const struct request *request, const struct gpu *gpu)
{
    const json_t *name = json_object_get(request->fields, "gpu");
    if (json_is_integer(name))
        return json_integer_value(name) == gpu->device.number;
    return !name ||
           (json_is_string(name) && device_is_named(&gpu->device, json_string_value(name)));
}

/* Acts on each GPU that the request names. Returns false, having answered, if there is none. */
static bool act_on_gpus(struct request *request, void (*act)(struct daemon *, struct gpu *))
{
    struct daemon *daemon = request->daemon;
    json_t *numbers = json_array();
    request->reply = json_pack("{so}", "gpus", numbers);
    for (struct gpu *gpu = daemon->gpus; gpu < daemon->gpus + daemon->gpu_count; gpu++) {
        if (names_gpu(request, gpu)) {
            act(daemon, gpu);
            json_array_append_new(numbers, json_integer(gpu->device.number));
        }
    }
    if (json_array_size(numbers))
        return true;
    request_refuse(request, "there is no such GPU in use; `owlctl status` lists them");
    return false;
}

void request_pause(struct request *request)
{
    if (act_on_gpus(request, gpu_pause)) {
        request->deadline = request->daemon->now + GPU_SAVE_SECONDS;
        request->next = request->daemon->pause_requests;
        request->daemon->pause_requests = request;
    }
}

void requests_update(struct daemon *daemon)
{
    for (struct request **link = &daemon->pause_requests, *request; (request = *link);) {
        bool busy = false;
        for (const struct gpu *gpu = daemon->gpus; gpu < daemon->gpus + daemon->gpu_count; gpu++)
            busy |= names_gpu(request, gpu) && gpu->state == GPU_PAUSED && gpu->worker;
        if (busy && daemon->now < request->deadline) {
            link = &request->next;
            continue;
        }
        struct error err;
        error_set(&err, ERROR_DEVICE,
                  "the GPU is paused, but has not answered yet, so the card is not free");
        *link = request->next;
        request_conclude(request, busy ? &err : NULL);
    }
}

void request_resume(struct request *request)
{
    struct daemon *daemon = request->daemon;
    if (!act_on_gpus(request, gpu_resume))
        return;
    scheduler_forgive(daemon);
    daemon->next_retry = daemon->disk.next_survey = 0;
    request_conclude(request, NULL);
}

void request_stop(struct request *request)
{
    struct daemon *daemon = request->daemon;
    const json_t *after_job = json_object_get(request->fields, "after_job");
    if (after_job && !json_is_boolean(after_job)) {
        request_refuse(request, "\"after_job\" is true or false");
        return;
    }
    request->next = daemon->stop_requests;
    daemon->stop_requests = request;
    if (json_is_true(after_job)) {
        log_notice("stopping once the running jobs end");
        daemon->after_job = true;
        daemon_changed(daemon);
    } else {
        log_notice("saving all work, and stopping");
        daemon_stop(daemon);
    }
}

void request_ack(struct request *request)
{
    request->reply =
        json_pack("{sI}", "cleared", (json_int_t)json_object_size(request->daemon->notices));
    notices_acknowledge(request->daemon, request_conclude, request);
}

static void sync_now(void *data, const struct error *err)
{
    struct request *request = data;
    if (err)
        request_fail(request, err);
    else
        primenet_sync(request->daemon, request_conclude, request);
}

void request_sync(struct request *request)
{
    const json_t *resend = json_object_get(request->fields, "resend");
    if (resend && !json_is_boolean(resend))
        request_refuse(request, "\"resend\" is true or false");
    else if (!*request->daemon->config.user)
        request_refuse(request,
                       "no PrimeNet user is set; put `user = NAME` in owld.conf, and reload");
    else if (json_is_true(resend))
        primenet_reopen_refused(request->daemon, sync_now, request);
    else
        sync_now(request, NULL);
}

static void read_config(void *data)
{
    struct reloading *reloading = data;
    reloading->rc =
        daemon_read_config(&reloading->daemon->options, &reloading->config, &reloading->err);
}

/* Returns the names of the changed settings that only a restart applies. */
static json_t *adopt(struct config *config, const struct config *fresh)
{
    const char *const fixed[][3] = {
        {"state_dir", config->state_dir, fresh->state_dir},
        {"cache_dir", config->cache_dir, fresh->cache_dir},
        {"socket", config->socket, fresh->socket},
        {"devices", config->devices, fresh->devices},
        {"metrics_listen", config->metrics_listen, fresh->metrics_listen},
    };
    json_t *names = json_array();
    for (size_t i = 0; i < COUNT_OF(fixed); i++) {
        if (strcmp(fixed[i][1], fixed[i][2]) != 0) {
            log_warning("the new %s applies after a restart", fixed[i][0]);
            json_array_append_new(names, json_string(fixed[i][0]));
        }
    }
    const size_t start = offsetof(struct config, log_level);
    memcpy((char *)config + start, (const char *)fresh + start, sizeof *config - start);
    return names;
}

static void on_config_read(void *data)
{
    struct reloading *reloading = data;
    struct daemon *daemon = reloading->daemon;
    json_t *reply = NULL;
    if (reloading->rc < 0) {
        notice_set(daemon, "config", "The configuration was not reloaded: %s", reloading->err.text);
    } else {
        reply = json_pack("{so}", "needs_restart", adopt(&daemon->config, &reloading->config));
        notice_clear(daemon, "config");
        log_set_level(daemon->config.log_level);
        log_notice("reloaded the configuration");
        roster_configure(daemon);
        primenet_sync(daemon, NULL, NULL);
        scheduler_forgive(daemon);
        daemon->next_retry = daemon->disk.next_survey = 0;
        daemon_changed(daemon);
    }
    if (reloading->request) {
        reloading->request->reply = json_incref(reply);
        request_conclude(reloading->request, reloading->rc < 0 ? &reloading->err : NULL);
    }
    json_decref(reply);
    free(reloading);
}

void config_reload(struct daemon *daemon, struct request *request)
{
    struct reloading *reloading = memory_new(1, sizeof *reloading);
    reloading->daemon = daemon;
    reloading->request = request;
    daemon_offload(daemon, read_config, on_config_read, reloading);
}

void request_reload(struct request *request)
{
    config_reload(request->daemon, request);
}
