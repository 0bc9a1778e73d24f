#include "daemon/primenet/outdated.h"

#include <string.h>

#include "base/field.h"
#include "base/log.h"
#include "daemon/primenet/preference.h"

static bool is_outdated(const struct cards *cards, const struct job *job)
{
    const char *fetched_under = field_text(job->notes, "preference");
    if (!*fetched_under || job->gpu == ANY_GPU || (size_t)job->gpu >= cards->count)
        return false;
    if (!job_is_waiting(job) || job_has_begun(job) || job->pin)
        return false;
    const struct primenet_preference *wanted = preference_of(&cards->gpus[job->gpu]);
    return wanted->code != PREFERENCE_NONE && strcmp(wanted->name, fetched_under) != 0;
}

void outdated_give_back(struct primenet *client)
{
    if (!*client->config->user)
        return;
    size_t count = 0;
    struct job *job;
    TAILQ_FOREACH (job, &client->queue->waiting, link) {
        if (is_outdated(client->cards, job)) {
            queue_give_back(client->queue, job, NULL, NULL);
            count++;
        }
    }
    if (count)
        log_notice("giving back %s, fetched under another preference",
                   text_count((long long)count, "job").chars);
}
