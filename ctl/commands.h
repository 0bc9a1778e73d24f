/* commands.h: the commands of owlctl. */
#pragma once

#include "base/options.h"
#include "ctl/client.h"

/* One use of a command. */
struct invocation {
    const char *name; /* the command's, which is also its request's */
    struct client client;
    bool json;

    /* The command's own option, which is a flag or takes an argument. */
    bool flag;
    const char *argument;

    char **operands;
    int operand_count;
};

/* Returns an exit_status, or -1 with an error that is yet to be told. */
typedef int ctl_command(struct invocation *call, struct error *err);

ctl_command ctl_status, ctl_add, ctl_import;
ctl_command ctl_queue, ctl_results, ctl_remove;
ctl_command ctl_pause, ctl_resume, ctl_stop, ctl_reload, ctl_sync, ctl_metrics, ctl_ack;

/* The request that bears the command's name. */
json_t *ctl_request(const struct invocation *call);

/* Sends the request, and shows the reply: as it is with --json, and otherwise through `print`. */
int ctl_ask(struct invocation *call, json_t *request, void (*print)(const json_t *reply),
            struct error *err);
