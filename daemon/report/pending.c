#include "daemon/report/pending.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/field.h"
#include "base/memory.h"
#include "base/record.h"

#define FOLDER "events"

static const struct record_format record_format = {"event", 1, 1 << 20};

struct loading {
    int dir;
    struct notices *notices;
    json_t **events;
    size_t count;
};

struct saving {
    struct pending *pending;
    json_t *changes;
    int rc;
};

static json_t *list_for(const struct pending *pending, const json_t *event)
{
    if (field_is(json_object_get(event, "message"), "event", "prime"))
        return pending->primes;
    return pending->others;
}

static int load_event(void *data, const char *name, struct error *err)
{
    struct loading *loading = data;
    struct record record;
    if (strchr(name, '.')) /* half written */
        return 0;
    if (record_load(loading->dir, name, &record_format, &record, err) < 0) {
        notice_set(loading->notices, "event", "An event in " FOLDER "/ is kept from the hook: %s",
                   err->text);
        return 0;
    }
    json_object_set_new(record.fields, "key", json_string(name));
    loading->events = memory_grow(loading->events, loading->count, sizeof *loading->events);
    loading->events[loading->count++] = json_incref(record.fields);
    record_free(&record);
    return 0;
}

static int compare_order(const void *a, const void *b)
{
    const long long x = field_integer(*(json_t *const *)a, "order");
    const long long y = field_integer(*(json_t *const *)b, "order");
    return (x > y) - (x < y);
}

void pending_open(struct pending *pending, struct loop *loop, int state_dir,
                  struct notices *notices)
{
    *pending = (struct pending){loop, state_dir, json_object(), json_object(), json_object()};
    struct loading loading = {openat(state_dir, FOLDER, O_RDONLY | O_CLOEXEC), notices};
    if (loading.dir < 0 && errno == ENOENT)
        return;
    struct error err;
    if (store_list(loading.dir, load_event, &loading, &err) < 0)
        notice_set(notices, "event", "The hook's events in " FOLDER "/ cannot be read.");
    close(loading.dir);

    if (loading.count)
        qsort(loading.events, loading.count, sizeof *loading.events, compare_order);
    for (size_t i = 0; i < loading.count; i++) {
        json_t *event = loading.events[i];
        json_object_set_new(list_for(pending, event), field_text(event, "key"), event);
    }
    free(loading.events);
}

void pending_add(struct pending *pending, json_t *event)
{
    json_object_set(list_for(pending, event), field_text(event, "key"), event);
    json_object_set(pending->changes, field_text(event, "key"), event);
    loop_changed(pending->loop);
}

void pending_remove(struct pending *pending, const json_t *event)
{
    json_object_set_new(pending->changes, field_text(event, "key"), json_null());
    json_object_del(list_for(pending, event), field_text(event, "key"));
}

json_t *pending_first(const struct pending *pending)
{
    json_t *list = json_object_size(pending->primes) ? pending->primes : pending->others;
    return json_object_iter_value(json_object_iter(list));
}

size_t pending_count(const struct pending *pending)
{
    return json_object_size(pending->primes) + json_object_size(pending->others);
}

static int apply_change(int state_dir, const char *key, const json_t *event, struct error *err)
{
    int dir = store_open_directory(state_dir, FOLDER, err);
    if (dir < 0)
        return -1;
    int rc = 0;
    if (json_is_null(event)) /* not synced: at worst the hook hears it twice */
        rc = store_remove(dir, key, err);
    else
        rc = record_save(dir, key, NULL, &record_format, event, NULL, 0, err);
    close(dir);
    return rc;
}

int pending_store(int state_dir, const json_t *events, struct error *err)
{
    for (size_t i = 0; i < json_array_size(events); i++) {
        const json_t *event = json_array_get(events, i);
        if (apply_change(state_dir, field_text(event, "key"), event, err) < 0)
            return -1;
    }
    return 0;
}

/* The queue's own writes fail likewise, and tell the operator. */
static void save(void *data)
{
    struct saving *saving = data;
    const char *key = NULL;
    json_t *event = NULL;
    struct error ignored;
    json_object_foreach (saving->changes, key, event)
        if (saving->rc == 0)
            saving->rc = apply_change(saving->pending->state_dir, key, event, &ignored);
}

static void on_saved(void *data)
{
    struct saving *saving = data;
    struct pending *pending = saving->pending;
    pending->writing = false;
    if (saving->rc < 0) {
        json_object_update_missing(pending->changes, saving->changes);
        pending->failed_at = loop_now(pending->loop);
    }
    loop_changed(pending->loop);
    json_decref(saving->changes);
    free(saving);
}

static bool may_write(const struct pending *pending, double retry_seconds)
{
    const struct loop *loop = pending->loop;
    const bool last_chance = loop->stopping && pending->failed_at < loop->stopped_at;
    return !pending->failed_at || last_chance ||
           loop_now(loop) >= pending->failed_at + retry_seconds;
}

void pending_save(struct pending *pending, double retry_seconds)
{
    if (pending->writing || !json_object_size(pending->changes) ||
        !may_write(pending, retry_seconds))
        return;
    struct saving *saving = memory_new(1, sizeof *saving);
    *saving = (struct saving){pending, pending->changes};
    pending->changes = json_object();
    pending->writing = true;
    loop_offload(pending->loop, save, on_saved, saving);
}
