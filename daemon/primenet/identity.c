#include "daemon/primenet/identity.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/field.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/record.h"

#define IDENTITY_FILE "primenet"

enum { FATES_MAX = 10000 };

static const struct record_format format = {"primenet", 1, 1 << 20};

struct identity_waiter {
    STAILQ_ENTRY(identity_waiter) link;
    completion *done;
    void *data;
};

/* One loading or saving, on the thread pool. */
struct disk_access {
    struct identity *identity;
    int dir, rc;
    json_t *fields;
    struct error err;
};

void identity_init(struct identity *identity, struct loop *loop, int dir)
{
    *identity = (struct identity){.fates = json_object(), .loop = loop, .dir = dir};
    STAILQ_INIT(&identity->waiters);
}

static void set_hex(char hex[PRIMENET_HEX_DIGITS + 1], const char *given)
{
    char bytes[PRIMENET_HEX_DIGITS];
    if (given && *given)
        snprintf(hex, PRIMENET_HEX_DIGITS + 1, "%s", given);
    else if (uv_random(NULL, NULL, bytes, sizeof bytes, 0, NULL) == 0)
        md5_of_bytes(bytes, sizeof bytes, hex);
    else
        abort();
}

/* The hash is random too: the state directory is the computer, whatever hardware it is moved to. */
void identity_replace(struct identity *identity, const char *guid, const char *hardware_hash)
{
    identity_set_guid(identity, guid);
    set_hex(identity->hardware_hash, hardware_hash);
}

void identity_set_guid(struct identity *identity, const char *guid)
{
    set_hex(identity->guid, guid);
    identity->unsaved = true;
    identity->guid_is_saved = false;
}

static void set_flag(struct identity *identity, bool *flag, bool value)
{
    identity->unsaved |= *flag != value;
    *flag = value;
}

void identity_set_asking(struct identity *identity, bool asking)
{
    set_flag(identity, &identity->asking, asking);
    if (asking)
        identity->is_unused = false;
}

void identity_set_obsolete(struct identity *identity, bool obsolete)
{
    set_flag(identity, &identity->obsolete, obsolete);
}

void identity_set_small_work(struct identity *identity, bool does_small_work)
{
    set_flag(identity, &identity->does_small_work, does_small_work);
}

void identity_set_release_owed(struct identity *identity, unsigned worker, bool is_owed)
{
    uint64_t owed = identity->releases_owed & ~((uint64_t)1 << worker);
    owed |= (uint64_t)is_owed << worker;
    identity->unsaved |= owed != identity->releases_owed;
    identity->releases_owed = owed;
}

void identity_set_cert_debt(struct identity *identity, double bytes)
{
    identity->cert_debt = bytes;
    identity->cert_debt_at = time(NULL);
    identity->unsaved = true;
}

enum fate identity_fate(const struct identity *identity, const char *name)
{
    if (field_is(identity->fates, name, "void"))
        return FATE_VOID;
    return json_object_get(identity->fates, name) ? FATE_LEFT_ALONE : FATE_UNKNOWN;
}

void identity_set_fate(struct identity *identity, const char *name, enum fate fate)
{
    json_t *fates = identity->fates;
    if (!*name || identity_fate(identity, name) == fate)
        return;
    if (fate == FATE_UNKNOWN)
        json_object_del(fates, name);
    else
        json_object_set_new(fates, name, fate == FATE_VOID ? json_string("void") : json_true());
    if (json_object_size(fates) > FATES_MAX)
        json_object_del(fates, json_object_iter_key(json_object_iter(fates)));
    identity->unsaved = true;
}

static json_t *to_json(const struct identity *identity)
{
    return json_pack("{ss ss sb ss so sI sb sf sI}", "guid", identity->guid, "hardware_hash",
                     identity->hardware_hash, "asking", identity->asking, "obsolete_version",
                     identity->obsolete ? OWLD_VERSION : "", "spent_ids",
                     json_deep_copy(identity->fates), "releases_owed",
                     (json_int_t)identity->releases_owed, "does_small_work",
                     identity->does_small_work, "cert_debt", identity->cert_debt, "cert_debt_at",
                     (json_int_t)identity->cert_debt_at);
}

static void from_json(struct identity *identity, json_t *fields)
{
    identity->loaded = true;
    if (!*field_text(fields, "guid") || !*field_text(fields, "hardware_hash")) {
        identity_replace(identity, NULL, NULL);
        identity->is_unused = true;
        return;
    }
    set_hex(identity->guid, field_text(fields, "guid"));
    set_hex(identity->hardware_hash, field_text(fields, "hardware_hash"));
    identity->guid_is_saved = true;
    identity->asking = field_flag(fields, "asking");
    identity->obsolete = field_is(fields, "obsolete_version", OWLD_VERSION);
    json_object_update(identity->fates, json_object_get(fields, "spent_ids"));
    identity->releases_owed = field_integer(fields, "releases_owed");
    identity->does_small_work = field_flag(fields, "does_small_work");
    identity->cert_debt = field_real(fields, "cert_debt");
    identity->cert_debt_at = field_integer(fields, "cert_debt_at");
}

static void begin_access(struct identity *identity);

static void end_access(struct disk_access *disk)
{
    struct identity *identity = disk->identity;
    identity->busy = false;
    if (disk->rc == 0 && identity->unsaved) {
        begin_access(identity);
    } else {
        /* Whoever is told may begin to wait again. */
        struct identity_waiter *waiter = STAILQ_FIRST(&identity->waiters);
        STAILQ_INIT(&identity->waiters);
        while (waiter) {
            struct identity_waiter *next = STAILQ_NEXT(waiter, link);
            if (waiter->done)
                waiter->done(waiter->data, disk->rc < 0 ? &disk->err : NULL);
            free(waiter);
            waiter = next;
        }
    }
    json_decref(disk->fields);
    free(disk);
}

static void load(void *data)
{
    struct disk_access *disk = data;
    struct record record;
    disk->rc = record_load(disk->dir, IDENTITY_FILE, &format, &record, &disk->err);
    if (disk->rc == 0) {
        disk->fields = json_incref(record.fields);
        record_free(&record);
    } else if (disk->err.kind == ERROR_DAMAGED) {
        log_warning("%s; registering with PrimeNet as a new computer", disk->err.text);
        disk->rc = 0;
    } else if (disk->err.kind == ERROR_SYSTEM && disk->err.code == ENOENT) {
        disk->rc = 0;
    }
}

static void loaded(void *data)
{
    struct disk_access *disk = data;
    if (disk->rc == 0)
        from_json(disk->identity, disk->fields);
    end_access(disk);
}

static void save(void *data)
{
    struct disk_access *disk = data;
    disk->rc =
        record_save(disk->dir, IDENTITY_FILE, NULL, &format, disk->fields, NULL, 0, &disk->err);
}

static void saved(void *data)
{
    struct disk_access *disk = data;
    struct identity *identity = disk->identity;
    identity->saved_at = loop_now(identity->loop);
    identity->save_failed = disk->rc < 0;
    if (identity->save_failed)
        identity->unsaved = true;
    else
        identity->guid_is_saved = field_is(disk->fields, "guid", identity->guid);
    end_access(disk);
}

static void begin_access(struct identity *identity)
{
    struct disk_access *disk = memory_new(1, sizeof *disk);
    *disk = (struct disk_access){identity, identity->dir};
    identity->busy = true;
    if (identity->loaded) {
        identity->unsaved = false;
        disk->fields = to_json(identity);
        loop_offload(identity->loop, save, saved, disk);
    } else {
        loop_offload(identity->loop, load, loaded, disk);
    }
}

bool identity_is_synced(const struct identity *identity)
{
    return identity->loaded && !identity->unsaved && !identity->busy;
}

bool identity_is_sync_due(const struct identity *identity)
{
    if (!identity->guid_is_saved)
        return true;
    bool is_in_burst = loop_now(identity->loop) < identity->saved_at + 1 && !identity->obsolete;
    return !identity->save_failed && !is_in_burst;
}

void identity_sync(struct identity *identity, completion *done, void *data)
{
    struct identity_waiter *waiter = memory_new(1, sizeof *waiter);
    *waiter = (struct identity_waiter){.done = done, .data = data};
    STAILQ_INSERT_TAIL(&identity->waiters, waiter, link);
    if (!identity->busy)
        begin_access(identity);
}
