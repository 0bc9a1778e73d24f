#include "daemon/primenet/identity.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "base/memory.h"
#include "base/record.h"

#define IDENTITY_FILE "primenet"

enum { SPENT_IDS_MAX = 10000 };

static const struct record_format format = {"primenet", 1, 1 << 20};

struct errand {
    struct lane *lane;
    int dir, rc;
    json_t *fields;
    struct error err;
};

static void random_hex(char hex[PRIMENET_HEX_DIGITS + 1])
{
    char bytes[PRIMENET_HEX_DIGITS];
    if (uv_random(NULL, NULL, bytes, sizeof bytes, 0, NULL) < 0)
        abort();
    md5_of_bytes(bytes, sizeof bytes, hex);
}

/* The state directory is the computer, whichever hardware it is moved to. */
void identity_renew(struct identity *identity)
{
    random_hex(identity->guid);
    random_hex(identity->hardware_hash);
    identity->unsaved = true;
    identity->guid_is_saved = false;
}

void identity_spend_id(struct identity *identity, const char *id)
{
    if (!*id)
        return;
    json_object_set_new(identity->spent_ids, id, json_true());
    if (json_object_size(identity->spent_ids) > SPENT_IDS_MAX)
        json_object_del(identity->spent_ids,
                        json_object_iter_key(json_object_iter(identity->spent_ids)));
    identity->unsaved = true;
}

static void load(void *data)
{
    struct errand *errand = data;
    struct record record;
    errand->rc = record_load(errand->dir, IDENTITY_FILE, &format, &record, &errand->err);
    if (errand->rc == 0) {
        errand->fields = json_incref(record.fields);
        record_free(&record);
    }
}

static void adopt(struct primenet *client, json_t *fields)
{
    struct identity *identity = &client->identity;
    const char *guid, *hardware_hash, *obsolete;
    int asking;
    json_t *spent_ids;
    if (json_unpack(fields, "{ss ss sb ss so}", "guid", &guid, "hardware_hash", &hardware_hash,
                    "asking", &asking, "obsolete_version", &obsolete, "spent_ids",
                    &spent_ids) < 0) {
        identity_renew(identity);
    } else {
        snprintf(identity->guid, sizeof identity->guid, "%s", guid);
        snprintf(identity->hardware_hash, sizeof identity->hardware_hash, "%s", hardware_hash);
        identity->guid_is_saved = true;
        identity->asking = asking;
        identity->obsolete = strcmp(obsolete, OWLD_VERSION) == 0;
        json_object_update(identity->spent_ids, spent_ids);
    }
    identity->loaded = true;
    for (size_t i = 0; i < client->cards->count; i++)
        client->workers[i].recover = identity->asking;
}

static void loaded(void *data)
{
    struct errand *errand = data;
    bool damaged = errand->rc < 0 && errand->err.kind == ERROR_DAMAGED;
    bool absent = errand->rc < 0 && errand->err.kind == ERROR_SYSTEM && errand->err.code == ENOENT;
    if (damaged)
        log_warning("%s; registering with PrimeNet as a new computer", errand->err.text);
    if (errand->rc == 0 || damaged || absent) {
        adopt(errand->lane->client, errand->fields);
        lane_continue(errand->lane);
    } else {
        lane_fail(errand->lane, "%s", errand->err.text);
    }
    json_decref(errand->fields);
    free(errand);
}

static void save(void *data)
{
    struct errand *errand = data;
    errand->rc = record_save(errand->dir, IDENTITY_FILE, NULL, &format, errand->fields, NULL, 0,
                             &errand->err);
}

static void saved(void *data)
{
    struct errand *errand = data;
    errand->lane->client->identity.save_failed = errand->rc < 0;
    if (errand->rc == 0) {
        errand->lane->client->identity.guid_is_saved = true;
        lane_continue(errand->lane);
    } else {
        errand->lane->client->identity.unsaved = true;
        lane_fail(errand->lane, "%s", errand->err.text);
    }
    json_decref(errand->fields);
    free(errand);
}

bool identity_sync(struct lane *lane)
{
    struct identity *identity = &lane->client->identity;
    if (identity->loaded && !identity->unsaved)
        return false;
    struct errand *errand = memory_new(1, sizeof *errand);
    *errand = (struct errand){lane, lane->client->queue->state->dir};
    if (!identity->loaded) {
        loop_offload(lane->client->loop, load, loaded, errand);
        return true;
    }
    identity->unsaved = false;
    errand->fields = json_pack("{ss ss sb ss so}", "guid", identity->guid, "hardware_hash",
                               identity->hardware_hash, "asking", identity->asking,
                               "obsolete_version", identity->obsolete ? OWLD_VERSION : "",
                               "spent_ids", json_deep_copy(identity->spent_ids));
    loop_offload(lane->client->loop, save, saved, errand);
    return true;
}
