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
    reloading->rc = config_read(reloading->reloader->options, &reloading->config, &reloading->err);
}

static void on_config_read(void *data)
{
    struct reloading *reloading = data;
    struct reloader *reloader = reloading->reloader;
    json_t *reply = NULL;
    if (reloading->rc < 0) {
        notice_set(reloader->notices, "config", "The configuration was not reloaded: %s",
                   reloading->err.text);
    } else {
        reply =
            json_pack("{so}", "needs_restart", config_adopt(reloader->config, &reloading->config));
        notice_clear(reloader->notices, "config");
        log_set_level(reloader->config->log_level);
        log_notice("reloaded the configuration");
        cards_configure(reloader->cards);
        primenet_sync(reloader->primenet, NULL, NULL);
        blame_forgive(reloader->cards);
    }
    if (reloading->request) {
        reloading->request->reply = json_incref(reply);
        request_conclude(reloading->request, reloading->rc < 0 ? &reloading->err : NULL);
    }
    json_decref(reply);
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
