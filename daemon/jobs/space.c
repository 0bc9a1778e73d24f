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

static int wanted_power(const struct disk *disk, const struct job *job)
{
    int set = job->proof_power == PROOF_POWER_AUTO ? disk->config->proof_power : job->proof_power;
    if (job->line.type != WORK_PRP)
        return 0;
    return (int)(set == PROOF_POWER_AUTO ? proof_best_power(job->line.exponent)
                                         : proof_possible_power(job->line.exponent, (unsigned)set));
}

int space_admit(struct disk *disk, struct job *job, struct error *err)
{
    uint64_t unreserved =
        capacity(disk) - MIN(disk->queue->reserved - job->reserved, capacity(disk));
    int wanted = wanted_power(disk, job), power = wanted;
    while (power > 1 && job_space(&job->line, power) > MIN(unreserved, space_share(disk)))
        power--;

    bool is_new = job->tray != TRAY_RUNNING;
    uint64_t need = job_space(&job->line, is_new ? power : 0);
    bool fits = need <= (is_new ? unreserved : disk->free);
    bool held_back = power < wanted && job_space(&job->line, power + 1) <= space_share(disk);
    if (is_new && (!fits || held_back) && disk->queue->finishing)
        return 0;
    if (!fits)
        return error_set(err, ERROR_SYSTEM,
                         "it needs %s in %s; free some space, or raise disk_limit",
                         text_size((double)need).chars, disk->queue->state->path);

    disk->ran_short = false;
    if (is_new && power < wanted)
        log_warning("%s: proof power %d, as %d would need %s of disk for each GPU",
                    workline_describe(&job->line).chars, power, wanted,
                    text_size((double)job_space(&job->line, wanted)).chars);
    if (is_new)
        job->proof_power = power;
    return 1;
}
