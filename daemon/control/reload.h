/* reload.h: reading the configuration again, at a request or on SIGHUP. */
#pragma once

#include "daemon/config/options.h"
#include "daemon/control/server.h"
#include "daemon/primenet/primenet.h"

struct reloader {
    const struct config_options *options;
    struct config *config;
    struct notices *notices;
    struct cards *cards;
    struct primenet *primenet;
    uv_signal_t hang_up;
};

void reload_serve(struct server *server, struct reloader *reloader);
