#include "daemon/control/reload.h"

#include <signal.h>
#include <stdlib.h>

#include "base/log.h"
#include "base/memory.h"
#include "daemon/cards/blame.h"

struct reloading {
    struct reloader *reloader;
    struct request *request; /* NULL for a signal */
    struct config config;
    int rc;
    struct error err;
};

static void read_config(void *data)
{
    struct reloading *reloading = data;
    struct config *config = &reloading->config;
    struct error *err = &reloading->err;
    reloading->rc = config_read(reloading->reloader->options, config, err);
    if (reloading->rc == 0 && *config->hook && hook_check(config->hook, err) < 0)
        reloading->rc = error_context(err, "hook");
}

/* Returns the names of the changed settings that only a restart applies. */
static json_t *apply(struct reloader *reloader, const struct config *fresh)
{
    json_t *needs_restart = config_adopt(reloader->config, fresh);
    notice_clear(reloader->notices, "config");
    log_set_level(reloader->config->log_level);
    log_notice("reloaded the configuration");
    cards_configure(reloader->cards);
    hooks_retry(reloader->cards->events->hooks);
    primenet_reconfigure(reloader->primenet);
    blame_forgive(reloader->cards);
    return needs_restart;
}

static void on_config_read(void *data)
{
    struct reloading *reloading = data;
    struct reloader *reloader = reloading->reloader;
    struct request *request = reloading->request;
    struct error *err = &reloading->err;
    if (reloading->rc < 0 || cards_check_config(reloader->cards, &reloading->config, err) < 0) {
        notice_set(reloader->notices, "config", "The configuration was not reloaded: %s",
                   err->text);
        if (request)
            request_fail(request, err);
    } else {
        json_t *needs_restart = apply(reloader, &reloading->config);
        if (request)
            request_reply(request, json_pack("{sO}", "needs_restart", needs_restart));
        json_decref(needs_restart);
    }
    free(reloading);
}

static void reload(struct reloader *reloader, struct request *request)
{
    struct reloading *reloading = memory_new(1, sizeof *reloading);
    reloading->reloader = reloader;
    reloading->request = request;
    loop_offload(reloader->cards->loop, read_config, on_config_read, reloading);
}

static void request_reload(struct request *request)
{
    reload(request->context, request);
}

static void on_hang_up(uv_signal_t *handle, int number)
{
    (void)number;
    reload(handle->data, NULL);
}

void reload_serve(struct server *server, struct reloader *reloader)
{
    server_register(server, "reload", "", request_reload, reloader);
    uv_signal_init(&server->loop->uv, &reloader->hang_up);
    reloader->hang_up.data = reloader;
    uv_signal_start(&reloader->hang_up, on_hang_up, SIGHUP);
}
