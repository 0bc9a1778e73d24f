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
#include "daemon/report/events.h"
#include "daemon/schedule/scheduler.h"
#include "protocol/proof.h"

/* Two generations of a checkpoint and one being written, of up to four residues each. */
enum { CHECKPOINT_RESIDUES = 12, SMALL_FILES_SIZE = 64 << 10 };

static const double survey_interval = 15;

struct survey {
    struct daemon *daemon;
    bool try_writing;
    struct id_list reserving;
    uint64_t oldest_id;

    uint64_t free, in_use;
    time_t oldest_unsent;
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
    struct usage inner = {S_ISDIR(status.st_mode)
                              ? openat(usage->dir, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC)
                              : -1};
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

static int try_writing(int dir, struct error *err)
{
    static char zeros[SMALL_FILES_SIZE];
    if (store_replace(dir, "write-test", NULL, &(struct iovec){zeros, sizeof zeros}, 1, err) < 0)
        return -1;
    return store_remove(dir, "write-test", err);
}

static void take_survey(void *data)
{
    struct survey *survey = data;
    const struct state *state = survey->daemon->state;
    struct usage usage = {state->places[PLACE_RUNNING]};
    struct error *err = &survey->err, ignored;

    /* Before and after, so that a file deleted in between is not counted twice. */
    survey->free = UINT64_MAX;
    survey->rc = measure_free(state->dir, &survey->free, err);
    for (size_t i = 0; i < survey->reserving.count; i++)
        add_usage(&usage, state_folder_name(survey->reserving.ids[i]).chars, &ignored);
    if (measure_free(state->dir, &survey->free, err) < 0 ||
        (survey->try_writing && try_writing(state->dir, err) < 0))
        survey->rc = -1;
    survey->in_use += usage.bytes;

    struct job *oldest = survey->oldest_id
                             ? state_load_job(state, PLACE_FINISHED, survey->oldest_id, &ignored)
                             : NULL;
    survey->oldest_unsent = oldest ? oldest->finished : 0;
    job_free(oldest);
}

static void on_survey(void *data)
{
    struct survey *survey = data;
    struct daemon *daemon = survey->daemon;
    struct disk *disk = &daemon->disk;
    bool failing = survey->rc < 0, was_short = disk->low || disk->failing;
    if (failing && !disk->failing)
        log_error("cannot write to %s: %s\n  All that was saved is intact. No job starts until it "
                  "takes writes; retrying every %s.",
                  daemon->state->path, survey->err.text,
                  text_duration(daemon->config.retry_seconds).chars);
    else if (disk->failing && !failing)
        log_notice("%s takes writes again", daemon->state->path);

    disk->failing = failing;
    disk->failure = survey->err;
    disk->free = survey->free == UINT64_MAX ? 0 : survey->free;
    disk->in_use = survey->in_use;
    disk->oldest_unsent = survey->oldest_unsent;
    disk->low = disk->ran_short || disk->free < daemon->config.disk_keep_free / 2 ||
                disk->free + disk->in_use < disk->reserved;
    disk->surveyed = true;
    disk->surveying = disk->trying = false;
    disk->next_survey = daemon->now + fmin(survey_interval, daemon->config.retry_seconds);
    if ((disk->low || disk->failing) && !was_short)
        event_low_disk(daemon);
    free(survey->reserving.ids);
    free(survey);
    daemon_changed(daemon);
}

void disk_update(struct daemon *daemon)
{
    struct disk *disk = &daemon->disk;
    const struct queue *queue = &daemon->queue;
    if (disk->surveying || daemon->stopping || (daemon->now < disk->next_survey && !disk->suspect))
        return;
    struct survey *survey = memory_new(1, sizeof *survey);
    survey->daemon = daemon;
    survey->try_writing = disk->trying = disk->suspect || disk->failing;
    for (struct job *job = TAILQ_FIRST(&queue->waiting); job; job = TAILQ_NEXT(job, link)) {
        if (job->sync.stored == PLACE_QUEUED)
            survey->in_use += job->imported;
        else if (job->reserved)
            id_list_add(&survey->reserving, job->id);
    }
    if (!TAILQ_EMPTY(&queue->outbox))
        survey->oldest_id = TAILQ_FIRST(&queue->outbox)->id;
    else if (queue->backlog_next < queue->backlog.count)
        survey->oldest_id = queue->backlog.ids[queue->backlog_next];
    disk->ran_short &= queue->waiting_count > 0;
    disk->surveying = true;
    disk->suspect = false;
    daemon_offload(daemon, take_survey, on_survey, survey);
}

void disk_suspect(struct daemon *daemon)
{
    daemon->disk.suspect = true;
}

void disk_ran_short(struct daemon *daemon)
{
    if (!daemon->disk.ran_short)
        daemon->disk.next_survey = 0;
    daemon->disk.ran_short = true;
}

bool disk_takes_work(const struct daemon *daemon)
{
    const struct disk *disk = &daemon->disk;
    return disk->surveyed && !disk->suspect && !disk->trying && !disk->failing;
}

static uint64_t space_for(const struct workline *line, int power)
{
    uint64_t residue = line->type == WORK_TF ? 0 : proof_residue_size(line->exponent);
    return SMALL_FILES_SIZE + CHECKPOINT_RESIDUES * residue +
           (power > 0 ? proof_disk_space(line->exponent, (unsigned)power) : 0);
}

/* A small disk keeps half of its room free, so that it still runs what fits. */
static uint64_t capacity(const struct daemon *daemon)
{
    uint64_t room = daemon->disk.free + daemon->disk.in_use, limit = daemon->config.disk_limit;
    room -= MIN(daemon->config.disk_keep_free, room / 2);
    return limit ? MIN(room, limit) : room;
}

uint64_t disk_share(const struct daemon *daemon)
{
    uint64_t sharers = 0;
    for (size_t i = 0; i < daemon->gpu_count; i++)
        sharers += daemon->gpus[i].config->kinds >> WORK_PRP & 1;
    return capacity(daemon) / MAX(sharers, 1);
}

static int wanted_power(const struct daemon *daemon, const struct job *job)
{
    int set = job->proof_power == PROOF_POWER_AUTO ? daemon->config.proof_power : job->proof_power;
    if (job->line.type != WORK_PRP)
        return 0;
    return (int)(set == PROOF_POWER_AUTO ? proof_best_power(job->line.exponent)
                                         : proof_possible_power(job->line.exponent, (unsigned)set));
}

int disk_admit(struct daemon *daemon, struct job *job, struct error *err)
{
    struct disk *disk = &daemon->disk;
    uint64_t unreserved = capacity(daemon) - MIN(disk->reserved - job->reserved, capacity(daemon));
    int wanted = wanted_power(daemon, job), power = wanted;
    while (power > 1 && space_for(&job->line, power) > MIN(unreserved, disk_share(daemon)))
        power--;

    bool is_new = job->place != PLACE_RUNNING;
    uint64_t need = space_for(&job->line, is_new ? power : 0);
    bool fits = need <= (is_new ? unreserved : disk->free);
    bool held_back = power < wanted && space_for(&job->line, power + 1) <= disk_share(daemon);
    if (is_new && (!fits || held_back) && daemon->queue.finishing)
        return 0;
    if (!fits)
        return error_set(err, ERROR_SYSTEM,
                         "it needs %s in %s; free some space, or raise disk_limit",
                         text_size((double)need).chars, daemon->state->path);

    disk->ran_short = false;
    if (is_new && power < wanted)
        log_warning("%s: proof power %d, as %d would need %s of disk for each GPU",
                    workline_describe(&job->line).chars, power, wanted,
                    text_size((double)space_for(&job->line, wanted)).chars);
    if (is_new)
        job->proof_power = power;
    return 1;
}

void disk_reserve(struct daemon *daemon, struct job *job)
{
    daemon->disk.reserved -= job->reserved;
    job->reserved = job->place == PLACE_RUNNING  ? space_for(&job->line, job->proof_power)
                    : job->place == PLACE_QUEUED ? job->imported
                                                 : 0;
    daemon->disk.reserved += job->reserved;
}
