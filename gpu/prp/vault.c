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
struct location {
    int job_dir;
    uint64_t exponent;
    char path[40];
};

/* One residue on its way to or from the disk. */
struct delivery {
    struct location location;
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

static struct location location_of(const struct vault *vault, enum vault_series series,
                                   uint64_t number)
{
    struct location location = {vault->job_dir, vault->exponent};
    snprintf(location.path, sizeof location.path, FOLDER "/%c%" PRIu64, series, number);
    return location;
}

static const char *file_name(const struct location *location)
{
    return location->path + strlen(FOLDER "/");
}

static json_t *label_of(const struct location *location)
{
    return json_pack("{sI ss}", "exponent", (json_int_t)location->exponent, "name",
                     file_name(location));
}

/* Gigabytes that wait for hours should not fill the page cache, nor be audited from it. */
static void drop_from_cache(const struct location *location)
{
    int fd = openat(location->job_dir, location->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd >= 0) {
        posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
        close(fd);
    }
}

static void write_residue(void *data)
{
    struct delivery *delivery = data;
    const struct location *location = &delivery->location;
    uint64_t p = location->exponent;
    int dir = store_open_directory(location->job_dir, FOLDER, &delivery->err);
    if (dir < 0) {
        delivery->rc = -1;
        return;
    }
    mersenne_shift(delivery->value, p - delivery->shift, p);
    struct iovec body = {proof_encode(delivery->value, p), proof_residue_size(p)};
    json_t *label = label_of(location);
    delivery->rc =
        record_save(dir, file_name(location), NULL, &format, label, &body, 1, &delivery->err);
    json_decref(label);
    free(body.iov_base);
    close(dir);
    drop_from_cache(location);
}

static struct delivery *delivery_new(struct location location)
{
    struct delivery *delivery = memory_new(1, sizeof *delivery);
    delivery->location = location;
    mpz_init(delivery->value);
    return delivery;
}

static int delivery_end(struct delivery *delivery, struct error *err)
{
    int rc = delivery->rc;
    if (rc < 0)
        *err = delivery->err;
    mpz_clear(delivery->value);
    free(delivery);
    return rc;
}

static struct delivery *take_result(struct task **task)
{
    struct delivery *delivery = *task ? task_join(*task) : NULL;
    *task = NULL;
    return delivery;
}

static void drop_prefetch(struct vault *vault)
{
    struct error ignored;
    if (vault->reader)
        delivery_end(take_result(&vault->reader), &ignored);
}

int vault_store(struct vault *vault, enum vault_series series, uint64_t number, mpz_t value,
                uint64_t shift, struct error *err)
{
    drop_prefetch(vault);
    if (vault_flush(vault, err) < 0)
        return -1;
    struct delivery *delivery = delivery_new(location_of(vault, series, number));
    delivery->shift = shift;
    mpz_swap(delivery->value, value);
    vault->writer = task_start(write_residue, delivery);
    return 0;
}

int vault_flush(struct vault *vault, struct error *err)
{
    if (!vault->writer)
        return 0;
    return delivery_end(take_result(&vault->writer), err);
}

static int read_residue(const struct location *location, mpz_t value, struct error *err)
{
    struct record record;
    if (record_load(location->job_dir, location->path, &format, &record, err) < 0) {
        /* Other errors, such as a failed read, say nothing about the file. */
        if (err->kind == ERROR_SYSTEM && err->code == ENOENT)
            err->kind = ERROR_DAMAGED;
        return -1;
    }
    json_t *label = label_of(location);
    bool valid = json_equal(label, record.fields) &&
                 record.body_size == proof_residue_size(location->exponent) &&
                 proof_decode(value, record.body, location->exponent);
    json_decref(label);
    record_free(&record);
    drop_from_cache(location);
    if (valid)
        return 0;
    return error_set(err, ERROR_DAMAGED, "%s holds something else", location->path);
}

static void read_ahead(void *data)
{
    struct delivery *delivery = data;
    delivery->rc = read_residue(&delivery->location, delivery->value, &delivery->err);
}

void vault_prefetch(struct vault *vault, uint64_t iteration)
{
    drop_prefetch(vault);
    vault->reader =
        task_start(read_ahead, delivery_new(location_of(vault, VAULT_WAYPOINT, iteration)));
}

int vault_load(struct vault *vault, enum vault_series series, uint64_t number, mpz_t value,
               struct error *err)
{
    struct location location = location_of(vault, series, number);
    struct delivery *ahead = take_result(&vault->reader);
    bool is_wanted = ahead && strcmp(ahead->location.path, location.path) == 0;
    int rc = 0;
    if (ahead) {
        mpz_swap(value, ahead->value);
        rc = delivery_end(ahead, err);
    }
    if (!is_wanted) {
        if (vault_flush(vault, err) < 0)
            return -1;
        rc = read_residue(&location, value, err);
    }
    if (rc < 0)
        vault->missed = (struct vault_key){series, number};
    return rc;
}

bool vault_has_waypoint(const struct vault *vault, uint64_t iteration)
{
    struct location location = location_of(vault, VAULT_WAYPOINT, iteration);
    return faccessat(location.job_dir, location.path, F_OK, 0) == 0 || errno != ENOENT;
}

static void run_audit(void *data)
{
    struct audit *audit = data;
    mpz_t value;
    mpz_init(value);
    for (size_t i = 0; i < audit->count && !audit->cancelled; i++) {
        struct location location = location_of(audit->vault, VAULT_WAYPOINT, audit->iterations[i]);
        struct error err;
        if (read_residue(&location, value, &err) < 0 && err.kind == ERROR_DAMAGED)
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
