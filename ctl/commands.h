/* commands.h: the commands of owlctl. */
#pragma once

#include "base/options.h"
#include "ctl/client.h"

enum { COMMAND_OPTIONS_MAX = 8 };

/* One use of a command. */
struct invocation {
    const char *name; /* the command's, which is also its request's */
    struct client client;
    bool json;

    /* The command's own options: see ctl_flag and ctl_argument. */
    struct given_option {
        const char *name, *argument;
        bool flag;
    } options[COMMAND_OPTIONS_MAX];

    char **operands;
    int operand_count;
};

/* Returns an exit_status, or -1 with an error that is yet to be told. */
typedef int ctl_command(struct invocation *call, struct error *err);

ctl_command ctl_status, ctl_add, ctl_import, ctl_export, ctl_export_stage1;
ctl_command ctl_queue, ctl_results, ctl_history, ctl_show;
ctl_command ctl_remove, ctl_move, ctl_allow, ctl_send, ctl_mark_sent, ctl_leave;
ctl_command ctl_pause, ctl_resume, ctl_stop, ctl_reload, ctl_sync, ctl_metrics, ctl_ack;
ctl_command ctl_test_hook;

/* Whether the command's flag of this name was given. */
bool ctl_flag(const struct invocation *call, const char *name);

/* The argument of its option of this name, or NULL. */
const char *ctl_argument(const struct invocation *call, const char *name);

/* The request that bears the command's name. */
json_t *ctl_request(const struct invocation *call);

/* Each puts the option of this name into the request, if it was given. */
void ctl_pass_flag(json_t *request, const struct invocation *call, const char *name);
void ctl_pass_argument(json_t *request, const struct invocation *call, const char *name);

/* The request, with the operand and the options that narrow down the finished jobs. */
json_t *ctl_filtered_request(const struct invocation *call);

/* Tells of each thing that a reply has left out, and returns the exit status that follows. */
int ctl_tell_unreadable(const json_t *unreadable);

/* Sends the request, and shows the reply: as it is with --json, and otherwise through `print`. */
int ctl_ask(struct invocation *call, json_t *request, void (*print)(const json_t *reply),
            struct error *err);
