#include "daemon/control/tally.h"

#include <math.h>

#include "daemon/schedule/forecast.h"

static void count_job(struct tally *tally, const struct cards *cards, const struct job *job)
{
    tally->seconds = fmax(tally->seconds, job->seconds_to_finish);
    if (job->objection) {
        if (!tally->held++)
            tally->first_held = job;
    } else if (job->seconds_to_finish < 0 && cards_is_parked(cards, job)) {
        if (!tally->parked++)
            tally->first_parked = job;
    } else if (!tally->first_delayed && job->not_before > loop_now(cards->loop)) {
        tally->first_delayed = job;
    }
}

struct tally tally_queue(struct cards *cards)
{
    double busy[DEVICES_MAX];
    forecast_queue(cards, busy);
    struct tally tally = {0};
    const struct job *job = NULL;
    TAILQ_FOREACH (job, &cards->queue->waiting, link)
        count_job(&tally, cards, job);
    return tally;
}
