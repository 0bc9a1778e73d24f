#include "daemon/jobs/upgrade.h"

#include <math.h>
#include <stdlib.h>
#include <strings.h>

#include "base/memory.h"
#include "daemon/jobs/consequences.h"

/* No record says when its job was added, so the files must. In doubt, the work goes on. */
static bool came_before(const struct state *state, const struct job *job, const struct job *finder)
{
    const char *id = job->line.assignment_id;
    if (job->id < finder->id || (*id && strcasecmp(id, finder->line.assignment_id) == 0))
        return true;
    /* `finished` is in whole seconds, and the record is written again when it is reported. */
    double found_by = fmin((double)finder->finished + 1, state_job_dates(state, finder).saved);
    struct job_dates dates = state_job_dates(state, job);
    return fmin(dates.created, dates.saved) < found_by;
}

static void end_earlier_jobs(struct queue *queue, const struct job *finder)
{
    struct job *job = queue_first_of_number(queue, finder->line.exponent);
    for (; job; job = queue_next_of_number(job)) {
        if (!job_is_waiting(job) || !came_before(queue->state, job, finder))
            continue;
        for (size_t i = 0; i < json_array_size(finder->results); i++)
            consequences_end(queue, job, finder, json_array_get(finder->results, i));
    }
}

int upgrade_end_factored(struct queue *queue, struct error *err)
{
    static const enum tray trays[] = {TRAY_FINISHED, TRAY_REPORTED, TRAY_REFUSED};
    int rc = 0;
    for (size_t i = 0; i < COUNT_OF(trays) && queue->waiting_count && rc == 0; i++) {
        struct id_list list;
        rc = state_list(queue->state, trays[i], &list, err);
        for (size_t j = 0; j < list.count; j++) {
            /* One that cannot be read is named when its turn comes to be sent or filed. */
            struct job *finder =
                state_load_job(queue->state, trays[i], list.ids[j], &(struct error){0});
            if (finder && !finder->cost.card) /* which every later version records */
                end_earlier_jobs(queue, finder);
            job_free(finder);
        }
        free(list.ids);
    }
    return rc;
}
