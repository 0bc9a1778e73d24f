#include "ctl/import/parcels.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "protocol/md5.h"
#include "protocol/parcel.h"

enum { MEMBER_MAX = INT32_MAX };

static json_t *members_of(const struct parcel *parcel)
{
    return json_object_get(parcel->fields, "files");
}

/* The file that the label lists under this path, or NULL. */
static struct file *find_member(const struct inventory *inventory, const struct parcel *parcel,
                                const char *path)
{
    const char *label = parcel->label->path;
    char *whole = memory_printf("%.*s%s", (int)(basename(label) - label), label, path);
    struct file *file = inventory_find(inventory, whole);
    free(whole);
    return file;
}

static int read_label(struct inventory *inventory, struct parcel *parcel, struct error *err)
{
    struct record record;
    if (record_load(inventory->dir, parcel->label->path, &parcel_label_format, &record, err) < 0)
        return -1;
    int rc = workline_parse(field_text(record.fields, "line"), &parcel->line, err);
    if (rc > 0)
        parcel->fields = json_incref(record.fields);
    record_free(&record);
    if (rc == 0)
        return error_set(err, ERROR_DAMAGED, "it has no work line");
    return rc;
}

static unsigned count_residues(const struct parcel *parcel)
{
    unsigned count = 0;
    const char *path;
    json_t *md5;
    json_object_foreach (members_of(parcel), path, md5) {
        if (parcel_path_is_residue(path))
            count++;
    }
    return count;
}

struct parcels parcels_read(struct session *session)
{
    struct inventory *inventory = &session->inventory;
    struct parcels parcels = {0};
    for (struct file *file = NULL; (file = inventory_next(inventory, ROLE_PARCEL_LABEL, file));) {
        struct parcel parcel = {file};
        struct error err;
        if (read_label(inventory, &parcel, &err) < 0) {
            inventory_name(inventory, file, 0, "%s", err.text);
            continue;
        }
        parcel.residues = count_residues(&parcel);
        evidence_mention(&session->evidence, parcel.line.exponent);
        parcels.items = memory_grow(parcels.items, parcels.count, sizeof parcel);
        parcels.items[parcels.count++] = parcel;
    }
    return parcels;
}

void parcels_free(struct parcels *parcels)
{
    for (size_t i = 0; i < parcels->count; i++)
        json_decref(parcels->items[i].fields);
    free(parcels->items);
}

static int send_member(struct session *session, const struct parcel *parcel, const char *path,
                       struct error *err)
{
    struct file *file = find_member(&session->inventory, parcel, path);
    if (!file)
        return error_set(err, ERROR_INPUT, "%s is missing", path);
    size_t size = 0;
    char *bytes = inventory_read(&session->inventory, file, MEMBER_MAX, &size);
    if (!bytes)
        return error_set(err, ERROR_INPUT, "%s cannot be read", path);
    char md5[MD5_DIGITS + 1];
    md5_of_bytes(bytes, size, md5);

    int rc = 0;
    if (!field_is(members_of(parcel), path, md5))
        rc = error_set(err, ERROR_INPUT, "%s is cut short or damaged", path);
    if (rc == 0)
        rc = step_send(&session->steps, bytes, size, err);
    if (rc == 0)
        rc = step_tell(&session->steps, "take", &parcel->line,
                       json_pack("{ss ss}", "as", "exported", "path", path), err);
    free(bytes);
    return rc;
}

int parcel_send(struct session *session, const struct parcel *parcel, struct error *err)
{
    const char *path;
    json_t *md5;
    json_object_foreach (members_of(parcel), path, md5) {
        if (send_member(session, parcel, path, err) < 0)
            return error_context(err, "its job is not taken");
    }
    return 0;
}

void parcels_settle(struct session *session, const struct parcels *parcels)
{
    for (const struct parcel *parcel = parcels->items; parcel != parcels->items + parcels->count;
         parcel++) {
        const char *path;
        json_t *md5;
        json_object_foreach (members_of(parcel), path, md5) {
            struct file *file = find_member(&session->inventory, parcel, path);
            if (file)
                file_settle(file, parcel->label->fate);
        }
    }
}
