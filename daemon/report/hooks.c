#include "daemon/report/hooks.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/child.h"
#include "base/field.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/task.h"
#include "base/text.h"
#include "protocol/control.h"

/* Short jobs can end faster than a hook runs, and must not crowd out all else. */
enum { PENDING_MAX = 100000, ROUTINE_PENDING_MAX = 1000 };

enum { TIME_LIMIT_SECONDS = 60 };

struct call {
    struct loop *loop;
    char program[CONFIG_TEXT_MAX];
    json_t *event; /* NULL only to check that the program is there */
    struct child child;
    int rc;
    struct error err;
};

int hook_check(const char *program, struct error *err)
{
    struct stat status;
    if (stat(program, &status) < 0)
        return error_set(err, ERROR_INPUT, "%s: %s", program, strerror(errno));
    if (!S_ISREG(status.st_mode) || access(program, X_OK) < 0)
        return error_set(err, ERROR_INPUT, "%s is not a file that owld may execute", program);
    return 0;
}

void hooks_open(struct hooks *hooks, int state_dir, struct notices *notices)
{
    pending_open(&hooks->pending, hooks->loop, state_dir, notices);
    if (*hooks->config->hook && hook_check(hooks->config->hook, &hooks->breakage) < 0) {
        log_error("the hook cannot be run: %s", hooks->breakage.text);
        hooks->broken = true;
    }
}

/* Takes over `data`. */
static json_t *new_message(const struct hooks *hooks, const char *name, json_t *data)
{
    json_t *message = json_pack("{ss so sI}", "event", name, "host", control_text(hooks->host),
                                "time", (json_int_t)time(NULL));
    json_object_update_new(message, data);
    return message;
}

json_t *hooks_new_event(struct hooks *hooks, enum hook_event type, const char *subject,
                        json_t *data)
{
    if (!*hooks->config->hook || !(hooks->config->hook_events >> type & 1)) {
        json_decref(data);
        return NULL;
    }
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    hooks->last_order = MAX(hooks->last_order + 1, now.tv_sec * 1000000LL + now.tv_nsec / 1000);

    const char *name = hook_events[type].name;
    const struct text unique = text_printf("%lld", hooks->last_order);
    json_t *key = json_sprintf("%s-%s", name, subject ? subject : unique.chars);
    return json_pack("{so sI so}", "key", key, "order", (json_int_t)hooks->last_order, "message",
                     new_message(hooks, name, data));
}

static const char *name_of(const json_t *event)
{
    return field_text(json_object_get(event, "message"), "event");
}

void hooks_tell(struct hooks *hooks, json_t *event)
{
    if (!event)
        return;
    const size_t waiting = pending_count(&hooks->pending);
    size_t room = PENDING_MAX;
    if (strcmp(name_of(event), "prime") == 0)
        room = SIZE_MAX;
    else if (strcmp(name_of(event), "job_finished") == 0)
        room = ROUTINE_PENDING_MAX;
    if (waiting < room)
        pending_add(&hooks->pending, event);
    else
        log_warning("the hook is %zu events behind, and misses this %s", waiting, name_of(event));
    json_decref(event);
}

static void make_call(void *data)
{
    struct call *call = data;
    if (!call->event) {
        call->rc = hook_check(call->program, &call->err);
        return;
    }
    size_t size = 0;
    char *input = control_encode(json_object_get(call->event, "message"), &size);
    const char *const argv[] = {call->program, name_of(call->event), NULL};
    call->child = (struct child){argv, input, TIME_LIMIT_SECONDS};
    call->rc = child_run(&call->child, &call->err);
    free(input);

    for (const char *line = call->child.output; *(line += strspn(line, "\n"));) {
        const size_t length = strcspn(line, "\n");
        log_notice("hook: %.*s", (int)length, line);
        line += length;
    }
    loop_changed(call->loop);
}

static void start_call(struct hooks *hooks, json_t *event)
{
    struct call *call = memory_new(1, sizeof *call);
    call->loop = hooks->loop;
    memcpy(call->program, hooks->config->hook, sizeof call->program);
    call->event = json_incref(event);
    hooks->next_check = loop_now(hooks->loop) + hooks->config->retry_seconds;
    hooks->task = task_start(make_call, call);
}

static void end_call(struct hooks *hooks, const struct call *call)
{
    const bool broken = call->rc < 0 && call->child.end == CHILD_NOT_STARTED;
    if (broken && !hooks->broken)
        log_error("the hook cannot be run: %s", call->err.text);
    hooks->broken = broken;
    hooks->breakage = call->err;
    if (broken || !call->event)
        return;

    if (call->rc < 0)
        log_warning("the hook %s failed for %s: %s", call->program, name_of(call->event),
                    call->err.text);
    /* A batch scheduler that stops owld signals its children too. */
    if (hooks->loop->stopping && call->child.end == CHILD_SIGNALLED)
        hooks->cut_short = true;
    else
        pending_remove(&hooks->pending, call->event);
}

int hooks_test(struct hooks *hooks,
               void (*on_tested)(void *data, const char *output, const struct error *err),
               void *tester, struct error *err)
{
    if (!*hooks->config->hook)
        return error_set(err, ERROR_INPUT, "there is no hook; set `hook` in owld.conf and reload");
    if (hooks->tester)
        return error_set(err, ERROR_SYSTEM, "the hook is being tested already");
    hooks->on_tested = on_tested;
    hooks->tester = tester;
    loop_changed(hooks->loop);
    return 0;
}

static void start_test(struct hooks *hooks)
{
    json_t *event = json_pack("{so}", "message", new_message(hooks, "test", json_object()));
    start_call(hooks, event);
    json_decref(event);
}

static void end_test(struct hooks *hooks, const struct call *call)
{
    hooks->on_tested(hooks->tester, call->child.output, call->rc < 0 ? &call->err : NULL);
    hooks->tester = NULL;
}

static void start_next(struct hooks *hooks)
{
    json_t *event = pending_first(&hooks->pending);
    const bool check_due = !hooks->loop->stopping && loop_now(hooks->loop) >= hooks->next_check;
    if (hooks->tester)
        start_test(hooks);
    else if (!*hooks->config->hook)
        hooks->broken = false;
    else if (check_due || (event && !hooks->broken))
        start_call(hooks, event);
}

bool hooks_update(struct hooks *hooks)
{
    if (hooks->task && task_is_done(hooks->task)) {
        struct call *call = task_join(hooks->task);
        hooks->task = NULL;
        if (strcmp(name_of(call->event), "test") == 0)
            end_test(hooks, call);
        else
            end_call(hooks, call);
        json_decref(call->event);
        free(call);
    }
    pending_save(&hooks->pending, hooks->config->retry_seconds);
    /* The cards stand still while a restart waits, and the new process takes the events up. */
    if (!hooks->task && !hooks->cut_short && !hooks->loop->restarting)
        start_next(hooks);
    return hooks->task != NULL;
}

void hooks_retry(struct hooks *hooks)
{
    hooks->broken = false;
    hooks->next_check = 0;
}
