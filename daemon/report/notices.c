#include "daemon/report/notices.h"

#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/field.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/record.h"
#include "base/store.h"
#include "protocol/control.h"

static const struct record_format record_format = {"notice", 1, 1 << 16};

struct acknowledging {
    int dir;
    json_t *notices;
    completion *done;
    void *data;
    int rc;
    struct error err;
};

static int load_notice(void *data, const char *name, struct error *err)
{
    struct notices *notices = data;
    struct record record;
    if (strchr(name, '.')) /* half written */
        return 0;
    if (record_load(notices->dir, name, &record_format, &record, err) == 0)
        json_object_set(notices->shown, name, record.fields);
    else
        json_object_set_new(
            notices->shown, name,
            json_pack("{so sI}", "text", control_text(err->text), "time", (json_int_t)time(NULL)));
    record_free(&record);
    return 0;
}

void notices_open(struct notices *notices, struct loop *loop, int dir)
{
    *notices = (struct notices){loop, dir, json_object()};
    struct error ignored;
    store_list(dir, load_notice, notices, &ignored);
}

int notice_store(int dir, const json_t *notice, struct error *err)
{
    const char *key = field_text(notice, "key");
    return record_save(dir, key, NULL, &record_format, notice, NULL, 0, err);
}

void notice_set(struct notices *notices, const char *key, const char *format, ...)
{
    char chars[1024];
    va_list args;
    va_start(args, format);
    vsnprintf(chars, sizeof chars, format, args);
    va_end(args);

    json_t *text = control_text(chars);
    if (!json_equal(text, json_object_get(json_object_get(notices->shown, key), "text"))) {
        log_warning("%s", chars);
        json_object_set_new(notices->shown, key,
                            json_pack("{sO sI}", "text", text, "time", (json_int_t)time(NULL)));
    }
    json_decref(text);
}

void notice_clear(struct notices *notices, const char *key)
{
    json_object_del(notices->shown, key);
}

void notice_keep(struct notices *notices, json_t *notice)
{
    log_line(LOG_WARNING, "%s", field_text(notice, "text"));
    json_object_set_new(notices->shown, field_text(notice, "key"), notice);
}

bool notice_is_of_prime(const char *key)
{
    return strncmp(key, "prime-", strlen("prime-")) == 0;
}

/* Only those that the operator could have seen are removed. */
static int remove_if_listed(void *data, const char *name, struct error *err)
{
    const struct acknowledging *ack = data;
    if (!json_object_get(ack->notices, name))
        return 0;
    return store_remove(ack->dir, name, err);
}

static void remove_files(void *data)
{
    struct acknowledging *ack = data;
    ack->rc = store_list(ack->dir, remove_if_listed, ack, &ack->err);
    if (ack->rc == 0 && fsync(ack->dir) < 0)
        ack->rc = error_sys(&ack->err, errno, "write notices");
}

static void on_removed(void *data)
{
    struct acknowledging *ack = data;
    ack->done(ack->data, ack->rc < 0 ? &ack->err : NULL);
    json_decref(ack->notices);
    free(ack);
}

void notices_acknowledge(struct notices *notices, completion *done, void *data)
{
    struct acknowledging *ack = memory_new(1, sizeof *ack);
    *ack = (struct acknowledging){notices->dir, notices->shown, done, data};
    notices->shown = json_object();
    loop_offload(notices->loop, remove_files, on_removed, ack);
}
