#include "daemon/report/hooks.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/store.h"
#include "base/task.h"
#include "protocol/control.h"

enum { PENDING_MAX = 1000, TIME_LIMIT_SECONDS = 60 };

struct call {
    char program[CONFIG_TEXT_MAX];
    json_t *data;
};

/* libuv would fork, which is slow and unsafe beside the pinned memory of a GPU driver. */
static int spawn(char *const argv[], int input, pid_t *child)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t all;
    sigfillset(&all);
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETPGROUP);
    int code = posix_spawn(child, argv[0], &actions, &attributes, argv, environ);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return code;
}

static int await(pid_t child, struct error *err)
{
    int status = 0;
    for (double deadline = clock_seconds() + TIME_LIMIT_SECONDS; !waitpid(child, &status, WNOHANG);
         clock_sleep(0.01)) {
        if (clock_seconds() > deadline) {
            kill(-child, SIGKILL);
            waitpid(child, &status, 0);
            return error_set(err, ERROR_SYSTEM, "killed after %d s", TIME_LIMIT_SECONDS);
        }
    }
    if (WIFSIGNALED(status))
        return error_set(err, ERROR_SYSTEM, "ended by signal %d", WTERMSIG(status));
    return status ? error_set(err, ERROR_SYSTEM, "exit status %d", WEXITSTATUS(status)) : 0;
}

static void make_call(void *data)
{
    struct call *call = data;
    char *event = (char *)json_string_value(json_object_get(call->data, "event"));
    size_t size = 0;
    char *text = control_encode(call->data, &size);
    struct error err;
    pid_t child = 0;

    int input = memfd_create("event", MFD_CLOEXEC);
    int code = input < 0 || store_write_all(input, text, size) < 0 || lseek(input, 0, SEEK_SET) < 0
                   ? errno
                   : spawn((char *[]){call->program, event, NULL}, input, &child);
    if (code ? error_sys(&err, code, "start it") : await(child, &err))
        log_warning("the hook %s failed for %s: %s", call->program, event, err.text);
    if (input >= 0)
        close(input);
    free(text);
}

void hooks_run(struct hooks *hooks, const char *event, json_t *data)
{
    if (!hooks->pending)
        hooks->pending = json_array();
    json_t *message = json_pack("{ss so sI}", "event", event, "host", control_text(hooks->host),
                                "time", (json_int_t)time(NULL));
    json_object_update_new(message, data);
    if (json_array_size(hooks->pending) >= PENDING_MAX && strcmp(event, "prime") != 0)
        log_warning("the hook is %d events behind, and misses this %s", PENDING_MAX, event);
    else if (*hooks->config->hook)
        json_array_append(hooks->pending, message);
    json_decref(message);
    loop_changed(hooks->loop);
}

bool hooks_update(struct hooks *hooks)
{
    if (hooks->task && task_is_done(hooks->task)) {
        struct call *call = task_join(hooks->task);
        json_decref(call->data);
        free(call);
        hooks->task = NULL;
    }
    if (!*hooks->config->hook)
        json_array_clear(hooks->pending);
    if (!hooks->task && json_array_size(hooks->pending)) {
        struct call *call = memory_new(1, sizeof *call);
        memcpy(call->program, hooks->config->hook, sizeof call->program);
        call->data = json_incref(json_array_get(hooks->pending, 0));
        json_array_remove(hooks->pending, 0);
        hooks->task = task_start(make_call, call);
    }
    return hooks->task != NULL;
}
