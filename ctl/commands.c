/* The commands that are one request and a short answer. */
#include "ctl/commands.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/log.h"
#include "base/text.h"
#include "ctl/print.h"

static const struct given_option *option_named(const struct invocation *call, const char *name)
{
    const struct given_option *option = call->options;
    while (strcmp(option->name, name) != 0)
        option++;
    return option;
}

bool ctl_flag(const struct invocation *call, const char *name)
{
    return option_named(call, name)->flag;
}

const char *ctl_argument(const struct invocation *call, const char *name)
{
    return option_named(call, name)->argument;
}

json_t *ctl_request(const struct invocation *call)
{
    return json_pack("{ss}", "command", call->name);
}

void ctl_pass_flag(json_t *request, const struct invocation *call, const char *name)
{
    if (ctl_flag(call, name))
        json_object_set_new(request, name, json_true());
}

void ctl_pass_argument(json_t *request, const struct invocation *call, const char *name)
{
    if (ctl_argument(call, name))
        json_object_set_new(request, name, control_text(ctl_argument(call, name)));
}

json_t *ctl_filtered_request(const struct invocation *call)
{
    json_t *request = ctl_request(call);
    if (call->operand_count)
        json_object_set_new(request, "job", control_text(call->operands[0]));
    ctl_pass_flag(request, call, "unsent");
    ctl_pass_argument(request, call, "since");
    ctl_pass_argument(request, call, "until");
    ctl_pass_argument(request, call, "gpu");
    ctl_pass_argument(request, call, "kind");
    return request;
}

int ctl_tell_unreadable(const json_t *unreadable)
{
    for (size_t i = 0; i < json_array_size(unreadable); i++)
        log_error("left out, as it cannot be read: %s",
                  json_string_value(json_array_get(unreadable, i)));
    return json_array_size(unreadable) ? EXIT_FAILED : EXIT_DONE;
}

int ctl_ask(struct invocation *call, json_t *request, void (*print)(const json_t *reply),
            struct error *err)
{
    json_t *reply = client_call(&call->client, request, err);
    if (!reply)
        return -1;
    if (call->json)
        control_print(json_incref(reply));
    else
        print(reply);
    int status = ctl_tell_unreadable(json_object_get(reply, "unreadable"));
    json_decref(reply);
    return status;
}

static json_t *request_about_gpu(const struct invocation *call)
{
    json_t *request = ctl_request(call);
    if (call->operand_count)
        json_object_set_new(request, "gpu", control_text(call->operands[0]));
    return request;
}

static void print_gpus(const char *verb, const json_t *reply)
{
    const json_t *gpus = json_object_get(reply, "gpus");
    if (json_array_size(gpus) == 0)
        printf("%s no GPU", verb);
    else
        printf("%s GPU%s", verb, json_array_size(gpus) > 1 ? "s" : "");
    for (size_t i = 0; i < json_array_size(gpus); i++)
        printf("%s %lld", i ? "," : "", json_integer_value(json_array_get(gpus, i)));
    putchar('\n');
}

static void print_paused(const json_t *reply)
{
    print_gpus("Paused", reply);
    if (field_real(reply, "seconds") > 0)
        printf("Work resumes in %s\n", text_duration(field_real(reply, "seconds")).chars);
}

int ctl_pause(struct invocation *call, struct error *err)
{
    json_t *request = request_about_gpu(call);
    ctl_pass_argument(request, call, "for");
    return ctl_ask(call, request, print_paused, err);
}

static void print_resumed(const json_t *reply)
{
    print_gpus("Resumed", reply);
    if (field_flag(reply, "stays"))
        puts("No longer leaving");
    if (field_flag(reply, "goes_on"))
        puts("No longer stopping");
}

int ctl_resume(struct invocation *call, struct error *err)
{
    return ctl_ask(call, request_about_gpu(call), print_resumed, err);
}

static void print_stopped(const json_t *reply)
{
    (void)reply;
    puts("owld has stopped");
}

int ctl_stop(struct invocation *call, struct error *err)
{
    json_t *request = ctl_request(call);
    if (ctl_flag(call, "after-job") && isatty(STDERR_FILENO))
        fputs("Waiting for the running jobs to end; Ctrl-C ends only this wait.\n", stderr);
    json_object_set_new(request, "after_job", json_boolean(ctl_flag(call, "after-job")));
    return ctl_ask(call, request, print_stopped, err);
}

static void print_reloaded(const json_t *reply)
{
    const json_t *settings = json_object_get(reply, "needs_restart");
    fputs("Reloaded the configuration", stdout);
    for (size_t i = 0; i < json_array_size(settings); i++)
        printf("%s %s", i ? "," : "; restart owld to apply",
               json_string_value(json_array_get(settings, i)));
    putchar('\n');
}

int ctl_reload(struct invocation *call, struct error *err)
{
    return ctl_ask(call, ctl_request(call), print_reloaded, err);
}

static void print_synced(const json_t *reply)
{
    (void)reply;
    puts("PrimeNet answers; `owlctl status` shows what is still on its way");
}

int ctl_sync(struct invocation *call, struct error *err)
{
    json_t *request = ctl_request(call);
    json_object_set_new(request, "resend", json_boolean(ctl_flag(call, "resend")));
    return ctl_ask(call, request, print_synced, err);
}

static void print_metrics(const json_t *reply)
{
    fputs(field_text(reply, "text"), stdout);
}

int ctl_metrics(struct invocation *call, struct error *err)
{
    return ctl_ask(call, ctl_request(call), print_metrics, err);
}

static void print_hook_output(const json_t *reply)
{
    if (*field_text(reply, "output"))
        print_wrapped("It printed: ", 2, field_text(reply, "output"));
    puts("The hook ran, and exited with 0");
}

int ctl_test_hook(struct invocation *call, struct error *err)
{
    return ctl_ask(call, ctl_request(call), print_hook_output, err);
}

static void print_cleared(const json_t *reply)
{
    printf("Cleared %s\n", text_count(field_integer(reply, "cleared"), "notice").chars);
}

int ctl_ack(struct invocation *call, struct error *err)
{
    return ctl_ask(call, ctl_request(call), print_cleared, err);
}
