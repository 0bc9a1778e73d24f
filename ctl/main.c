/* owlctl: one request to owld, and one printed answer. */
#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/streams.h"
#include "ctl/commands.h"

#define JOB_HELP "JOB is a number, 9-20, M127 or M100-200."

/* clang-format off */
#define FILTER_OPTIONS \
    {"unsent", NULL, "only what the server has not accepted"}, \
    {"since", "WHEN", "from a date in UTC, as 2027-01-31 or 2027-01, or an age, as 30d"}, \
    {"until", "WHEN", "up to and including that"}, \
    {"gpu", "GPU", "only what this card finished"}, \
    {"kind", "KIND", "only tf, pm1, ecm, prp, ll or cert"}
/* clang-format on */

static const struct command {
    const char *name, *synopsis, *summary;
    ctl_command *run;
    int least_operands, most_operands;
    struct option_spec options[COMMAND_OPTIONS_MAX];
    bool is_slow;
} commands[] = {
    {"status", "[OPTION]...", "say whether all is well, with a row for each GPU", ctl_status,
     .options = {{"watch", NULL, "keep showing it, afresh every two seconds"},
                 {"nodes", "LIST", "a line for each of these nodes, asked over HTTP"}}},
    {"add", "LINE... | --file FILE", "queue work lines; a bare exponent is a PRP test", ctl_add,
     .most_operands = INT_MAX,
     .options = {{"file", "FILE", "a work file; - is standard input"},
                 {"first", NULL, "ahead of the jobs that wait"},
                 {"gpu", "GPU", "only this card is to run them"},
                 {"local", NULL, "never reserve them, nor send their results"},
                 {"again", NULL, "even work that has been done here before"}},
     .is_slow = true},
    {"queue", "", "list unfinished jobs, with their finish times", ctl_queue},
    {"remove", "JOB... | --all", "drop jobs, and give back their assignments", ctl_remove,
     .most_operands = INT_MAX,
     .options = {{"all", NULL, "every job in the queue"},
                 {"force", NULL, "even if that discards more than five minutes of work"}},
     .is_slow = true},
    {"allow", "JOB... | --all", "let held jobs run", ctl_allow, .most_operands = INT_MAX,
     .options = {{"all", NULL, "every such job"}}, .is_slow = true},
    {"move", "JOB... | --all", "put jobs first, or pin them to a card", ctl_move,
     .most_operands = INT_MAX,
     .options = {{"first", NULL, "ahead of the other jobs that wait"},
                 {"gpu", "GPU", "only this card is to run them; or any"},
                 {"all", NULL, "every job in the queue"}},
     .is_slow = true},
    {"show", "JOB", "tell all about a job, waiting or past", ctl_show, 1, 1,
     .options = {{"compare", "LOG", "say where another run's log first differs"}}},
    {"history", "[JOB]", "list past work, with its credit and totals", ctl_history, 0, 1,
     .options = {FILTER_OPTIONS,
                 {"by", "WHAT", "totals by day, month, card or kind"},
                 {"last", "N", "list so many jobs; 20 unless told"}}},
    {"results", "[--unsent] [JOB]", "print the result lines", ctl_results, 0, 1,
     .options = {FILTER_OPTIONS}},
    {"send", "JOB... | --all", "send results that were refused or made offline", ctl_send,
     .most_operands = INT_MAX, .options = {{"all", NULL, "every such result"}}, .is_slow = true},
    {"mark-sent", "JOB... | --all", "note that you have submitted results yourself", ctl_mark_sent,
     .most_operands = INT_MAX, .options = {{"all", NULL, "all that owld would not send by itself"}},
     .is_slow = true},
    {"leave", "[--now]", "fetch no more, and give back what has not begun", ctl_leave,
     .options = {{"now", NULL, "give back what has begun too"},
                 {"force", NULL, "even if that discards more than five minutes of work"}},
     .is_slow = true},
    {"pause", "[GPU]", "save the work of one GPU or all, and free the card", ctl_pause, 0, 1,
     .options = {{"for", "TIME", "resume by itself after so long, as 30m or 4h"}}, .is_slow = true},
    {"resume", "[GPU]", "take back a GPU; or all, and undo leave or stop", ctl_resume, 0, 1},
    {"stop", "[--after-job]", "save all work and exit; return once that is done", ctl_stop,
     .options = {{"after-job", NULL, "let the running jobs end first"}}, .is_slow = true},
    {"reload", "", "read the configuration again", ctl_reload},
    {"sync", "[--resend]", "talk to PrimeNet now", ctl_sync,
     .options = {{"resend", NULL, "offer the results that it refused once more"}}},
    {"import", "DIR", "take over another program's folder, or an export", ctl_import, 1, 1,
     .options = {{"identity", "keep|drop", "go on as the computer that PrimeNet knows, or not"}},
     .is_slow = true},
    {"export", "JOB... DIR", "hand jobs over, to be imported on another node", ctl_export, 2,
     INT_MAX, .options = {{"stage1", NULL, "instead, copy kept P-1 for Prime95 and GMP-ECM"}},
     .is_slow = true},
    {"metrics", "", "print metrics in the Prometheus text format", ctl_metrics},
    {"test-hook", "", "run the hook now, and show how that went", ctl_test_hook, .is_slow = true},
    {"ack", "", "clear the notices that status shows", ctl_ack},
};

static void describe_all(char *usage, size_t size)
{
    snprintf(usage, size,
             "Usage: owlctl [OPTION]... COMMAND [ARGUMENT]...\n\n"
             "Controls a running owld. " JOB_HELP "\n\nCommands, each with its own --help:");
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        size_t used = strlen(usage);
        snprintf(usage + used, size - used, "\n  %-9s %-21s %s", commands[i].name,
                 commands[i].synopsis, commands[i].summary);
    }
}

/* Takes the command's name out of the arguments, where options may stand before it. */
static const struct command *take_command(int *argc, char **argv)
{
    int at = 1;
    while (at < *argc && argv[at][0] == '-')
        at += strcmp(argv[at], "--socket") == 0 ? 2 : 1;
    if (at >= *argc)
        return NULL;
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (strcmp(argv[at], commands[i].name) == 0) {
            memmove(argv + at, argv + at + 1, (size_t)((*argc)-- - at) * sizeof *argv);
            return &commands[i];
        }
    options_fail("unknown command \"%s\"", argv[at]);
}

static const struct command *read_arguments(int argc, char **argv, struct invocation *call)
{
    struct option_spec options[2 + COMMAND_OPTIONS_MAX + 1] = {
        {"socket", "PATH", "the daemon's socket, if it is not in the usual place",
         &call->client.socket},
        {"json", NULL, "print the answer as JSON", .flag = &call->json},
    };
    char usage[4096];
    const struct command *command = take_command(&argc, argv);
    if (command) {
        snprintf(usage, sizeof usage, "Usage: owlctl %s %s\n\n%c%s.%s", command->name,
                 command->synopsis, toupper(command->summary[0]), command->summary + 1,
                 strstr(command->synopsis, "JOB") ? "\n" JOB_HELP : "");
        for (size_t i = 0; i < COMMAND_OPTIONS_MAX; i++) {
            options[2 + i] = command->options[i];
            options[2 + i].text = &call->options[i].argument;
            options[2 + i].flag = &call->options[i].flag;
            call->options[i].name = command->options[i].name;
        }
    } else {
        describe_all(usage, sizeof usage);
    }

    call->operands = argv;
    call->operand_count = options_parse(argc, argv, usage, options);
    if (!command)
        options_fail("name a command, such as status");
    if (call->operand_count < command->least_operands ||
        call->operand_count > command->most_operands)
        options_fail("the usage is: owlctl %s%s%s", command->name, *command->synopsis ? " " : "",
                     command->synopsis);
    call->name = command->name;
    call->client.is_patient = command->is_slow;
    return command;
}

int main(int argc, char **argv)
{
    streams_reserve();
    struct invocation call = {0};
    const char *socket = getenv("OWLD_SOCKET"); /* the daemon's setting; --socket outranks it */
    if (socket && *socket)
        call.client.socket = socket;
    struct error err;
    int status = read_arguments(argc, argv, &call)->run(&call, &err);
    client_close(&call.client);
    if (status < 0 && call.json)
        control_print(control_failure(&err));
    if ((fflush(stdout) != 0 || ferror(stdout)) && status >= 0)
        status = error_sys(&err, errno, "write to standard output");
    if (status < 0)
        return exit_status_for(&err);
    return status;
}
