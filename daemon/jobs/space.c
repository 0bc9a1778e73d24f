#include "daemon/jobs/space.h"

#include <sys/param.h>

#include "base/log.h"
#include "protocol/proof.h"

/* A small disk keeps half of its room free, so that it still runs what fits. */
static uint64_t capacity(const struct disk *disk)
{
    uint64_t room = disk->free + disk->in_use, limit = disk->config->disk_limit;
    room -= MIN(disk->config->disk_keep_free, room / 2);
    return limit ? MIN(room, limit) : room;
}

uint64_t space_share(const struct disk *disk)
{
    return capacity(disk) / MAX(disk->sharers, 1);
}

uint64_t space_for_shelf(const struct disk *disk)
{
    return MIN(disk->config->pm1_keep, capacity(disk) / 10);
}

/* What the other jobs have not reserved. */
static uint64_t room_for(const struct disk *disk, const struct job *job)
{
    return capacity(disk) - MIN(disk->queue->reserved - job->reserved, capacity(disk));
}

static int wanted_power(const struct disk *disk, const struct job *job)
{
    if (!job_makes_proof(job))
        return 0;
    int power = job->proof_power;
    if (power == PROOF_POWER_AUTO)
        power = disk->config->proof_power;
    if (power == PROOF_POWER_AUTO)
        return (int)proof_best_power(job->line.exponent);
    return (int)proof_possible_power(job->line.exponent, (unsigned)power);
}

static int least_power(const struct disk *disk, const struct job *job)
{
    return MIN(wanted_power(disk, job), job_is_assigned(job) ? ASSIGNED_PROOF_POWER_MIN : 1);
}

/* A job that has started has its reservation, and goes on if it can save a checkpoint. */
int space_check(const struct disk *disk, const struct job *job, struct error *err)
{
    bool has_started = job->tray == TRAY_RUNNING;
    uint64_t need = job_space(&job->line, has_started ? 0 : least_power(disk, job));
    if (need <= (has_started ? disk->free : room_for(disk, job)))
        return 0;
    return error_set(err, ERROR_SYSTEM, "it needs %s in %s; free some space, or raise disk_limit",
                     text_size((double)need).chars, disk->queue->state->path);
}

uint64_t space_wanted(const struct disk *disk, const struct job *job)
{
    return job_space(&job->line, wanted_power(disk, job));
}

bool space_fits_beside(const struct disk *disk, const struct job *job, uint64_t reserved)
{
    if (job->tray == TRAY_RUNNING)
        return job_space(&job->line, 0) <= disk->free;
    const uint64_t need = space_wanted(disk, job);
    return need <= room_for(disk, job) && reserved + need <= space_share(disk);
}

bool space_admit(const struct disk *disk, struct job *job)
{
    if (job->tray == TRAY_RUNNING)
        return true;
    int wanted = wanted_power(disk, job), power = wanted;
    uint64_t room = MIN(room_for(disk, job), space_share(disk));
    while (power > least_power(disk, job) && job_space(&job->line, power) > room)
        power--;

    bool could_do_better = power < wanted && job_space(&job->line, power + 1) <= space_share(disk);
    if (could_do_better && disk->queue->finishing)
        return false;
    if (power < wanted)
        log_warning("%s: proof power %d, as %d would need %s of disk for each GPU",
                    workline_describe(&job->line).chars, power, wanted,
                    text_size((double)job_space(&job->line, wanted)).chars);
    job->proof_power = power;
    return true;
}
