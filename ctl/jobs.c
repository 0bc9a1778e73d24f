/* The commands that act on the jobs that they name, and leave, which acts on all assigned ones. */
#include "base/text.h"
#include "ctl/commands.h"

static json_t *request_on_jobs(const struct invocation *call)
{
    if (ctl_flag(call, "all") == (call->operand_count > 0))
        options_fail("%s takes either jobs or --all", call->name);
    json_t *request = ctl_request(call), *names = json_array();
    ctl_pass_flag(request, call, "all");
    for (int i = 0; i < call->operand_count; i++)
        json_array_append_new(names, control_text(call->operands[i]));
    if (call->operand_count == 1)
        json_object_set(request, "job", json_array_get(names, 0));
    else if (call->operand_count)
        json_object_set(request, "jobs", names);
    json_decref(names);
    return request;
}

static const char *fate_of(const json_t *reply, const json_t *job)
{
    if (field_integer(job, "results"))
        return "; what it has found is kept as a result";
    if (!field_flag(job, "given_back"))
        return "";
    if (field_flag(reply, "has_user"))
        return "; it goes back to PrimeNet";
    return "; no user is set, so its assignment stays held until one is";
}

static void print_jobs(const json_t *reply, const char *verb, const char *if_none)
{
    const json_t *jobs = json_object_get(reply, "jobs");
    for (size_t i = 0; i < json_array_size(jobs); i++) {
        const json_t *job = json_array_get(jobs, i);
        printf("%s job %lld, %s%s\n", verb, field_integer(job, "job"), field_text(job, "work"),
               fate_of(reply, job));
    }
    long long more = field_integer(reply, "count") - (long long)json_array_size(jobs);
    if (more)
        printf("%s %s\n", verb, text_count(more, "more job").chars);
    if (!json_array_size(jobs))
        puts(if_none);
}

static void print_removed(const json_t *reply)
{
    print_jobs(reply, "Removed", "The queue is empty");
}

int ctl_remove(struct invocation *call, struct error *err)
{
    json_t *request = request_on_jobs(call);
    ctl_pass_flag(request, call, "force");
    return ctl_ask(call, request, print_removed, err);
}

static void print_moved(const json_t *reply)
{
    print_jobs(reply, "Moved", "The queue is empty");
}

int ctl_move(struct invocation *call, struct error *err)
{
    json_t *request = request_on_jobs(call);
    ctl_pass_flag(request, call, "first");
    ctl_pass_argument(request, call, "gpu");
    return ctl_ask(call, request, print_moved, err);
}

static void print_allowed(const json_t *reply)
{
    print_jobs(reply, "Allowed", "None of those was waiting to be allowed");
}

int ctl_allow(struct invocation *call, struct error *err)
{
    return ctl_ask(call, request_on_jobs(call), print_allowed, err);
}

static void print_sending(const json_t *reply)
{
    printf("The results of %s are on their way\n",
           text_count(field_integer(reply, "count"), "job").chars);
}

int ctl_send(struct invocation *call, struct error *err)
{
    return ctl_ask(call, request_on_jobs(call), print_sending, err);
}

static void print_marked(const json_t *reply)
{
    printf("The results of %s count as sent\n",
           text_count(field_integer(reply, "count"), "job").chars);
}

int ctl_mark_sent(struct invocation *call, struct error *err)
{
    return ctl_ask(call, request_on_jobs(call), print_marked, err);
}

static void print_leaving(const json_t *reply)
{
    long long working = field_integer(reply, "working"), unsent = field_integer(reply, "unsent");
    const long long refused = field_integer(reply, "refused");
    if (refused)
        printf("The server has refused the results of %s, which only this node has: see `owlctl "
               "results --unsent`.\n",
               text_count(refused, "job").chars);
    if (field_flag(reply, "nothing_held")) {
        printf("Nothing %sis held, and no more work is fetched; `owlctl resume` undoes that.\n",
               refused ? "else " : "");
    } else {
        printf("Leaving, with %s to finish and %lld to report or give back.\n",
               text_count(working, "assigned job").chars, unsent);
        puts("`owlctl status` and the log will say when nothing is held.");
    }
    if (field_flag(reply, "return_refused"))
        puts("The server does not take back some work: it will expire, or `owlctl sync` tries "
             "again.");
    if ((working || unsent) && !field_flag(reply, "has_user"))
        puts("No user is set, so nothing reaches PrimeNet until one is.");
}

int ctl_leave(struct invocation *call, struct error *err)
{
    json_t *request = ctl_request(call);
    ctl_pass_flag(request, call, "now");
    ctl_pass_flag(request, call, "force");
    return ctl_ask(call, request, print_leaving, err);
}
