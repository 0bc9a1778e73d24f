#include "gpu/checked/checkpoint.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/log.h"
#include "base/memory.h"
#include "base/record.h"
#include "base/task.h"
#include "base/text.h"
#include "gpu/residue/residue.h"

/* The body is the numbers one after another, least significant byte first, which is how GMP holds
 * them on the machines that we run on. The header has their sizes. */
_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "limbs are written as they lie");

static const struct record_format format = {"checkpoint", 1,
                                            CHECKPOINT_NUMBERS *(RING_MAX_EXPONENT / 7ul)};

struct writing {
    int dir;
    const char *name;
    struct snapshot *snapshot;
    int rc;
    struct error err;
};

struct snapshot *snapshot_new(json_t *fields)
{
    struct snapshot *snapshot = memory_new(1, sizeof *snapshot);
    snapshot->fields = fields;
    for (size_t i = 0; i < CHECKPOINT_NUMBERS; i++)
        mpz_init(snapshot->numbers[i]);
    return snapshot;
}

void snapshot_free(struct snapshot *snapshot)
{
    if (!snapshot)
        return;
    json_decref(snapshot->fields);
    for (size_t i = 0; i < CHECKPOINT_NUMBERS; i++)
        mpz_clear(snapshot->numbers[i]);
    free(snapshot);
}

static struct text generation(const char *name, bool older)
{
    return text_printf("%s%s", name, older ? ".old" : "");
}

struct snapshot *snapshot_read(int dir, const char *name, struct error *err)
{
    struct record record;
    if (record_load(dir, name, &format, &record, err) < 0)
        return NULL;
    struct snapshot *snapshot = snapshot_new(json_incref(json_object_get(record.fields, "state")));
    const json_t *sizes = json_object_get(record.fields, "sizes");
    size_t at = 0, i = 0;
    for (; i < CHECKPOINT_NUMBERS; i++) {
        size_t size = (size_t)json_integer_value(json_array_get(sizes, i));
        if (size > record.body_size - at || size % sizeof(mp_limb_t))
            break;
        mp_size_t limbs = (mp_size_t)(size / sizeof(mp_limb_t));
        memcpy(mpz_limbs_write(snapshot->numbers[i], limbs + 1), record.body + at, size);
        mpz_limbs_finish(snapshot->numbers[i], limbs);
        at += size;
    }
    if (i < CHECKPOINT_NUMBERS || at != record.body_size || !snapshot->fields) {
        error_set(err, ERROR_DAMAGED, "read %s: its header does not describe its body", name);
        snapshot_free(snapshot);
        snapshot = NULL;
    }
    record_free(&record);
    return snapshot;
}

/* A file system with checksums reports damage as EIO, but so does a disk that will come back. So an
 * unreadable file is given up only for an older one, and never for a fresh start. */
static bool is_damage(const struct checkpoint *checkpoint, bool older, const struct error *err)
{
    if (err->kind != ERROR_SYSTEM)
        return err->kind == ERROR_DAMAGED;
    return err->code == EIO && !older &&
           faccessat(checkpoint->dir, generation(checkpoint->name, true).chars, F_OK, 0) == 0;
}

int checkpoint_load(struct checkpoint *checkpoint,
                    int (*accept)(void *job, const struct snapshot *snapshot, struct error *err),
                    void *job, struct error *err)
{
    for (int older = 0; older < 2 && checkpoint->dir >= 0; older++) {
        const struct text name = generation(checkpoint->name, older);
        struct snapshot *snapshot = snapshot_read(checkpoint->dir, name.chars, err);
        if (!snapshot && err->kind == ERROR_SYSTEM && err->code == ENOENT)
            continue;
        int rc = -1;
        if (snapshot)
            rc = accept(job, snapshot, err);
        snapshot_free(snapshot);
        if (rc == 0)
            return 1;
        if (!is_damage(checkpoint, older, err))
            return -1;

        log_warning("%s is damaged (%s); %s", name.chars, err->text,
                    older ? "starting afresh" : "trying the one before it");
        /* Left in place, it would later replace a good older generation. */
        const struct text bad = text_printf("%s.bad", name.chars);
        if (renameat(checkpoint->dir, name.chars, checkpoint->dir, bad.chars) < 0)
            return error_sys(err, errno, "rename %s to %s", name.chars, bad.chars);
    }
    return 0;
}

int snapshot_write(const struct snapshot *snapshot, int dir, const char *name, const char *previous,
                   struct error *err)
{
    struct iovec body[CHECKPOINT_NUMBERS];
    json_t *sizes = json_array();
    for (size_t i = 0; i < CHECKPOINT_NUMBERS; i++) {
        mpz_srcptr number = snapshot->numbers[i];
        body[i] =
            (struct iovec){(void *)mpz_limbs_read(number), mpz_size(number) * sizeof(mp_limb_t)};
        json_array_append_new(sizes, json_integer((json_int_t)body[i].iov_len));
    }
    json_t *fields = json_pack("{sO so}", "state", snapshot->fields, "sizes", sizes);
    int rc = record_save(dir, name, previous, &format, fields, body, CHECKPOINT_NUMBERS, err);
    json_decref(fields);
    return rc;
}

static void write_snapshot(void *data)
{
    struct writing *writing = data;
    writing->rc = snapshot_write(writing->snapshot, writing->dir, writing->name,
                                 generation(writing->name, true).chars, &writing->err);
    snapshot_free(writing->snapshot);
}

int checkpoint_save(struct checkpoint *checkpoint, struct snapshot *snapshot, struct error *err)
{
    if (checkpoint->dir < 0) {
        snapshot_free(snapshot);
        return 0;
    }
    const bool last_failed = checkpoint_flush(checkpoint, err) < 0;
    struct writing *writing = memory_new(1, sizeof *writing);
    *writing = (struct writing){checkpoint->dir, checkpoint->name, snapshot};
    checkpoint->writer = task_start(write_snapshot, writing);
    if (!last_failed)
        return 0;

    /* That was an interval ago, and the disk may have recovered since. */
    const struct error before = *err;
    if (checkpoint_flush(checkpoint, err) < 0)
        return -1;
    log_warning("a checkpoint was missed (%s); the next one is saved", before.text);
    return 0;
}

int checkpoint_flush(struct checkpoint *checkpoint, struct error *err)
{
    if (!checkpoint->writer)
        return 0;
    struct writing *writing = task_join(checkpoint->writer);
    checkpoint->writer = NULL;
    int rc = writing->rc;
    if (rc < 0)
        *err = writing->err;
    free(writing);
    return rc;
}
