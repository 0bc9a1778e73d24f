#include "daemon/report/notices.h"

#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/log.h"
#include "base/memory.h"
#include "base/store.h"
#include "protocol/control.h"

struct acknowledging {
    const struct state *state;
    json_t *notices;
    queue_done *done;
    void *data;
    int rc;
    struct error err;
};

void notice_set(struct daemon *daemon, const char *key, const char *format, ...)
{
    char chars[1024];
    va_list args;
    va_start(args, format);
    vsnprintf(chars, sizeof chars, format, args);
    va_end(args);

    json_t *text = control_text(chars);
    if (!json_equal(text, json_object_get(json_object_get(daemon->notices, key), "text"))) {
        log_warning("%s", chars);
        json_object_set_new(daemon->notices, key,
                            json_pack("{sO sI}", "text", text, "time", (json_int_t)time(NULL)));
    }
    json_decref(text);
}

void notice_clear(struct daemon *daemon, const char *key)
{
    json_object_del(daemon->notices, key);
}

void notice_keep(struct daemon *daemon, json_t *notice)
{
    log_line(LOG_WARNING, "%s", json_string_value(json_object_get(notice, "text")));
    json_object_set_new(daemon->notices, json_string_value(json_object_get(notice, "key")), notice);
}

bool notice_is_of_prime(const char *key)
{
    return strncmp(key, "prime-", strlen("prime-")) == 0;
}

/* Only those that the operator could have seen are removed. */
static int remove_if_listed(void *data, const char *name, struct error *err)
{
    const struct acknowledging *ack = data;
    return json_object_get(ack->notices, name) ? store_remove(ack->state->notices, name, err) : 0;
}

static void remove_files(void *data)
{
    struct acknowledging *ack = data;
    ack->rc = store_list(ack->state->notices, remove_if_listed, ack, &ack->err);
    if (ack->rc == 0 && fsync(ack->state->notices) < 0)
        ack->rc = error_sys(&ack->err, errno, "write notices");
}

static void on_removed(void *data)
{
    struct acknowledging *ack = data;
    ack->done(ack->data, ack->rc < 0 ? &ack->err : NULL);
    json_decref(ack->notices);
    free(ack);
}

void notices_acknowledge(struct daemon *daemon, queue_done *done, void *data)
{
    struct acknowledging *ack = memory_new(1, sizeof *ack);
    *ack = (struct acknowledging){daemon->state, daemon->notices, done, data};
    daemon->notices = json_object();
    daemon_offload(daemon, remove_files, on_removed, ack);
}
