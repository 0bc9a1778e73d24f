#include "gpu/prp/vault.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/record.h"
#include "base/task.h"
#include "gpu/residue/mersenne.h"
#include "gpu/residue/residue.h"
#include "protocol/proof.h"

#define FOLDER "residues"

static const struct record_format format = {"residue", 1, RING_MAX_EXPONENT / 8 + 4096};

/* Where a residue is. The name is also inside the file, so that a renamed one is refused. */
struct place {
    int job_dir;
    uint64_t exponent;
    char path[40];
};

/* One residue on its way to or from the disk. */
struct transfer {
    struct place place;
    mpz_t value;
    uint64_t shift;
    int rc;
    struct error err;
};

struct audit {
    const struct vault *vault;
    uint64_t iterations[VAULT_AUDIT_SIZE], damaged[VAULT_AUDIT_SIZE];
    size_t count, damaged_count;
    atomic_bool cancelled;
};

static struct place place_of(const struct vault *vault, enum vault_series series, uint64_t number)
{
    struct place place = {vault->job_dir, vault->exponent};
    snprintf(place.path, sizeof place.path, FOLDER "/%c%" PRIu64, series, number);
    return place;
}

static const char *file_name(const struct place *place)
{
    return place->path + strlen(FOLDER "/");
}

static json_t *label_of(const struct place *place)
{
    return json_pack("{sI ss}", "exponent", (json_int_t)place->exponent, "name", file_name(place));
}

/* Gigabytes that wait for hours should not fill the page cache, nor be audited from it. */
static void drop_from_cache(const struct place *place)
{
    int fd = openat(place->job_dir, place->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd >= 0) {
        posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
        close(fd);
    }
}

static void write_residue(void *data)
{
    struct transfer *transfer = data;
    const struct place *place = &transfer->place;
    uint64_t p = place->exponent;
    int dir = store_open_directory(place->job_dir, FOLDER, &transfer->err);
    if (dir < 0) {
        transfer->rc = -1;
        return;
    }
    mersenne_shift(transfer->value, p - transfer->shift, p);
    struct iovec body = {proof_encode(transfer->value, p), proof_residue_size(p)};
    json_t *label = label_of(place);
    transfer->rc =
        record_save(dir, file_name(place), NULL, &format, label, &body, 1, &transfer->err);
    json_decref(label);
    free(body.iov_base);
    close(dir);
    drop_from_cache(place);
}

static struct transfer *transfer_new(struct place place)
{
    struct transfer *transfer = memory_new(1, sizeof *transfer);
    transfer->place = place;
    mpz_init(transfer->value);
    return transfer;
}

static int transfer_end(struct transfer *transfer, struct error *err)
{
    int rc = transfer->rc;
    if (rc < 0)
        *err = transfer->err;
    mpz_clear(transfer->value);
    free(transfer);
    return rc;
}

static struct transfer *take_result(struct task **task)
{
    struct transfer *transfer = *task ? task_join(*task) : NULL;
    *task = NULL;
    return transfer;
}

static void drop_prefetch(struct vault *vault)
{
    struct error ignored;
    if (vault->reader)
        transfer_end(take_result(&vault->reader), &ignored);
}

int vault_store(struct vault *vault, enum vault_series series, uint64_t number, mpz_t value,
                uint64_t shift, struct error *err)
{
    drop_prefetch(vault);
    if (vault_flush(vault, err) < 0)
        return -1;
    struct transfer *transfer = transfer_new(place_of(vault, series, number));
    transfer->shift = shift;
    mpz_swap(transfer->value, value);
    vault->writer = task_start(write_residue, transfer);
    return 0;
}

int vault_flush(struct vault *vault, struct error *err)
{
    return vault->writer ? transfer_end(take_result(&vault->writer), err) : 0;
}

static int read_residue(const struct place *place, mpz_t value, struct error *err)
{
    struct record record;
    if (record_load(place->job_dir, place->path, &format, &record, err) < 0) {
        /* Other errors, such as a lack of descriptors, say nothing about the file. */
        if (err->kind == ERROR_SYSTEM && (err->code == ENOENT || err->code == EIO))
            err->kind = ERROR_DAMAGED;
        return -1;
    }
    json_t *label = label_of(place);
    bool valid = json_equal(label, record.fields) &&
                 record.body_size == proof_residue_size(place->exponent) &&
                 proof_decode(value, record.body, place->exponent);
    json_decref(label);
    record_free(&record);
    drop_from_cache(place);
    return valid ? 0 : error_set(err, ERROR_DAMAGED, "%s holds something else", place->path);
}

static void read_ahead(void *data)
{
    struct transfer *transfer = data;
    transfer->rc = read_residue(&transfer->place, transfer->value, &transfer->err);
}

void vault_prefetch(struct vault *vault, uint64_t iteration)
{
    drop_prefetch(vault);
    vault->reader = task_start(read_ahead, transfer_new(place_of(vault, VAULT_POINT, iteration)));
}

int vault_load(struct vault *vault, enum vault_series series, uint64_t number, mpz_t value,
               struct error *err)
{
    struct place place = place_of(vault, series, number);
    struct transfer *ahead = take_result(&vault->reader);
    if (ahead) {
        bool is_wanted = strcmp(ahead->place.path, place.path) == 0;
        mpz_swap(value, ahead->value);
        int rc = transfer_end(ahead, err);
        if (is_wanted)
            return rc;
    }
    return vault_flush(vault, err) < 0 ? -1 : read_residue(&place, value, err);
}

bool vault_has_point(const struct vault *vault, uint64_t iteration)
{
    struct place place = place_of(vault, VAULT_POINT, iteration);
    return faccessat(place.job_dir, place.path, F_OK, 0) == 0;
}

static void run_audit(void *data)
{
    struct audit *audit = data;
    mpz_t value;
    mpz_init(value);
    for (size_t i = 0; i < audit->count && !audit->cancelled; i++) {
        struct place place = place_of(audit->vault, VAULT_POINT, audit->iterations[i]);
        struct error err;
        if (read_residue(&place, value, &err) < 0 && err.kind == ERROR_DAMAGED)
            audit->damaged[audit->damaged_count++] = audit->iterations[i];
    }
    mpz_clear(value);
}

void vault_start_audit(struct vault *vault, const uint64_t *iterations, size_t count)
{
    if (vault->auditor || count == 0)
        return;
    struct audit *audit = vault->audit = memory_new(1, sizeof *audit);
    audit->vault = vault;
    audit->count = count;
    memcpy(audit->iterations, iterations, count * sizeof *iterations);
    vault->auditor = task_start(run_audit, audit);
}

static void end_audit(struct vault *vault)
{
    vault->audit->cancelled = true;
    free(task_join(vault->auditor));
    vault->auditor = NULL;
}

size_t vault_collect_audit(struct vault *vault, uint64_t damaged[VAULT_AUDIT_SIZE])
{
    if (!vault->auditor || !task_is_done(vault->auditor))
        return 0;
    size_t count = vault->audit->damaged_count;
    memcpy(damaged, vault->audit->damaged, sizeof vault->audit->damaged);
    end_audit(vault);
    return count;
}

void vault_close(struct vault *vault)
{
    struct error ignored;
    vault_flush(vault, &ignored);
    drop_prefetch(vault);
    if (vault->auditor)
        end_audit(vault);
}

int vault_destroy(struct vault *vault, struct error *err)
{
    vault_close(vault);
    return store_remove(vault->job_dir, FOLDER, err);
}
