#include "daemon/jobs/disk.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/log.h"
#include "base/memory.h"
#include "base/store.h"

enum { TEST_WRITE_SIZE = 64 << 10 };

static const double measurement_interval = 15;

/* A shortage is over if no job has met it again this long after it was due for another try. */
static const double shortage_grace = 3;

struct measurement {
    struct disk *disk;
    bool try_writing;
    struct id_list reserving;
    uint64_t oldest_id;

    uint64_t free, in_use;
    time_t oldest_unsent;
    bool is_deleted;
    int rc;
    struct error err;
};

struct usage {
    int dir;
    uint64_t bytes;
};

/* Files come and go meanwhile, so one that cannot be seen counts as nothing. */
static int add_usage(void *data, const char *name, struct error *err)
{
    struct usage *usage = data;
    struct stat status;
    if (fstatat(usage->dir, name, &status, AT_SYMLINK_NOFOLLOW) < 0)
        return 0;
    usage->bytes += (uint64_t)status.st_blocks * S_BLKSIZE;
    struct usage inner = {-1};
    if (S_ISDIR(status.st_mode))
        inner.dir = openat(usage->dir, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (inner.dir >= 0) {
        store_list(inner.dir, add_usage, &inner, err);
        close(inner.dir);
    }
    usage->bytes += inner.bytes;
    return 0;
}

static int measure_free(int dir, uint64_t *bytes, struct error *err)
{
    struct statvfs status;
    if (fstatvfs(dir, &status) < 0)
        return error_sys(err, errno, "measure the free space");
    *bytes = MIN(*bytes, (uint64_t)status.f_bavail * status.f_frsize);
    return 0;
}

static int try_writing_in(int dir, struct error *err)
{
    static char zeros[TEST_WRITE_SIZE];
    if (store_replace(dir, "write-test", NULL, &(struct iovec){zeros, sizeof zeros}, 1, err) < 0)
        return -1;
    return store_remove(dir, "write-test", err);
}

/* Permissions may differ from one folder to the next. */
static int try_writing(const struct state *state, struct error *err)
{
    for (size_t tray = 0; tray < TRAY_COUNT; tray++)
        if (faccessat(state->trays[tray], ".", W_OK, AT_EACCESS) < 0)
            return error_sys(err, errno, "write %s", state_tray_name((enum tray)tray));
    return try_writing_in(state->dir, err);
}

static void measure(void *data)
{
    struct measurement *measurement = data;
    const struct state *state = measurement->disk->queue->state;
    struct usage usage = {state->trays[TRAY_RUNNING]};
    struct error *err = &measurement->err, ignored;

    /* Before and after, so that a file deleted in between is not counted twice. */
    measurement->free = UINT64_MAX;
    measurement->rc = measure_free(state->dir, &measurement->free, err);
    for (size_t i = 0; i < measurement->reserving.count; i++)
        add_usage(&usage, state_folder_name(measurement->reserving.ids[i]).chars, &ignored);
    if (measure_free(state->dir, &measurement->free, err) < 0)
        measurement->rc = -1;
    if (measurement->try_writing && try_writing(state, err) < 0)
        measurement->rc = -1;
    measurement->is_deleted = state_is_deleted(state);
    if (measurement->is_deleted)
        measurement->rc = error_set(err, ERROR_SYSTEM, "it has been deleted");
    measurement->in_use += usage.bytes;

    struct job *oldest = NULL;
    if (measurement->oldest_id)
        oldest = state_load_job(state, TRAY_FINISHED, measurement->oldest_id, &ignored);
    if (oldest)
        measurement->oldest_unsent = oldest->finished;
    job_free(oldest);
}

const char *disk_prospect(const struct disk *disk)
{
    if (disk->is_deleted)
        return "Its checkpoints and unsent results are lost. Stop owld, restore it from a backup "
               "if there is one, and start owld again.";
    if (disk->queue->failure.code == ENOENT || disk->failure.code == ENOENT)
        return "Something has deleted files there.";
    return "All that was saved is intact, and work resumes once that is mended.";
}

static void on_measured(void *data)
{
    struct measurement *measurement = data;
    struct disk *disk = measurement->disk;
    bool failing = measurement->rc < 0, was_short = disk->low || disk->failing;
    bool is_worse = (failing && !disk->failing) || (measurement->is_deleted && !disk->is_deleted);
    disk->is_deleted = measurement->is_deleted;
    if (is_worse)
        log_error("cannot write to %s: %s\n  %s", disk->queue->state->path, measurement->err.text,
                  disk_prospect(disk));
    else if (disk->failing && !failing)
        log_notice("%s takes writes again", disk->queue->state->path);

    disk->failing = failing;
    disk->failure = measurement->err;
    disk->free = measurement->free == UINT64_MAX ? 0 : measurement->free;
    disk->in_use = measurement->in_use;
    disk->oldest_unsent = measurement->oldest_unsent;
    disk->ran_short &= disk->queue->waiting_count > 0 && loop_now(disk->loop) < disk->short_until;
    disk->low = disk->ran_short || disk->free < disk->config->disk_keep_free / 2 ||
                disk->free + disk->in_use < disk->queue->reserved;
    disk->measured = true;
    disk->measuring = disk->trying = false;
    disk->next_measurement =
        loop_now(disk->loop) + fmin(measurement_interval, disk->config->retry_seconds);
    if ((disk->low || disk->failing) && !was_short)
        event_low_disk(disk->events, disk->free, disk->queue->reserved,
                       failing ? disk->failure.text : NULL);
    free(measurement->reserving.ids);
    free(measurement);
    loop_changed(disk->loop);
}

static bool is_suspect(const struct disk *disk)
{
    return disk->suspect || disk->failed_writes != disk->queue->failed_writes;
}

void disk_update(struct disk *disk)
{
    const struct queue *queue = disk->queue;
    if (disk->measuring || disk->loop->stopping ||
        (loop_now(disk->loop) < disk->next_measurement && !is_suspect(disk)))
        return;
    struct measurement *measurement = memory_new(1, sizeof *measurement);
    measurement->disk = disk;
    measurement->try_writing = disk->trying = is_suspect(disk) || disk->failing;
    for (struct job *job = TAILQ_FIRST(&queue->waiting); job; job = TAILQ_NEXT(job, link)) {
        if (job->sync.stored == TRAY_QUEUED)
            measurement->in_use += job->imported;
        else if (job->reserved)
            id_list_add(&measurement->reserving, job->id);
    }
    if (!TAILQ_EMPTY(&queue->outbox))
        measurement->oldest_id = TAILQ_FIRST(&queue->outbox)->id;
    else if (queue->backlog_next < queue->backlog.count)
        measurement->oldest_id = queue->backlog.ids[queue->backlog_next];
    disk->measuring = true;
    disk->suspect = false;
    disk->failed_writes = queue->failed_writes;
    loop_offload(disk->loop, measure, on_measured, measurement);
}

void disk_suspect(struct disk *disk)
{
    disk->suspect = true;
}

void disk_ran_short(struct disk *disk)
{
    if (!disk->ran_short)
        disk->next_measurement = 0;
    disk->ran_short = true;
    disk->short_until = loop_now(disk->loop) + disk->config->retry_seconds + shortage_grace;
}

bool disk_takes_work(const struct disk *disk)
{
    return disk->measured && !is_suspect(disk) && !disk->trying && !disk->failing;
}
