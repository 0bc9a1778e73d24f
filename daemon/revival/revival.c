#include "daemon/revival/revival.h"

#include <math.h>
#include <stdlib.h>

#include "base/field.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/self.h"
#include "base/task.h"
#include "daemon/revival/lookout.h"

#define NOTICE_KEY "restart"

/* Two failures may be one job's doing. */
enum { FAILURES_TO_RESTART = 3 };

static const double day = 86400;

/* The bounds of the time between two looks, in seconds. */
static const double look_soonest = 2, look_soonest_on_cpu = 5;
static const double look_latest = 600, look_latest_with_no_card = 30;

static size_t count_gpus(const struct cards *cards)
{
    size_t count = 0;
    for (size_t i = 0; i < cards->count; i++)
        count += cards->gpus[i].device.info.is_gpu;
    return count;
}

static bool is_ailing(const struct cards *cards, const struct gpu *gpu)
{
    /* A call that hangs gets half a retry interval to return in. */
    const double since_failure = loop_now(cards->loop) - gpu->failed_at;
    if (gpu->stuck_count && since_failure >= cards->config->retry_seconds / 2)
        return true;
    return gpu->state == GPU_FAILED && gpu->failures_in_a_row >= FAILURES_TO_RESTART;
}

static bool any_is_ailing(const struct cards *cards)
{
    for (size_t i = 0; i < cards->count; i++)
        if (is_ailing(cards, &cards->gpus[i]))
            return true;
    return false;
}

/* ---- From one process to the next ---- */

static json_t *make_handover(const struct revival *revival)
{
    const struct cards *cards = revival->cards;
    json_t *gpus = json_object();
    for (const struct gpu *gpu = cards->gpus; gpu < cards->gpus + cards->count; gpu++)
        json_object_set_new(gpus, device_stable_id(&gpu->device).chars,
                            json_pack("{si sI}", "failures_in_a_row", gpu->failures_in_a_row,
                                      "failures", (json_int_t)gpu->failures));
    const struct budget *budget = &revival->scheduler->budget;
    return json_pack("{si si so sf sI}", "restarts", revival->restarts + 1, "gpu_count",
                     (int)count_gpus(cards), "cards", gpus, "budget_started_at", budget->started_at,
                     "jobs_done", (json_int_t)budget_jobs_done(budget));
}

void revival_take_handover(struct revival *revival)
{
    struct cards *cards = revival->cards;
    const json_t *before = json_object_get(self_handover(), "cards");
    for (struct gpu *gpu = cards->gpus; gpu < cards->gpus + cards->count; gpu++) {
        const json_t *entry = json_object_get(before, device_stable_id(&gpu->device).chars);
        gpu->failures_in_a_row = (unsigned)field_integer(entry, "failures_in_a_row");
        gpu->failures = (uint64_t)field_integer(entry, "failures");
    }

    /* A restart that has gained a card is no sign of a loop. */
    const bool gained = cards->count > json_object_size(before) ||
                        (long long)count_gpus(cards) > field_integer(self_handover(), "gpu_count");
    if (gained && revival->restarts)
        revival->restarts--;
}

void revival_take_budget(struct budget *budget)
{
    const json_t *started_at = json_object_get(self_handover(), "budget_started_at");
    if (started_at)
        budget->started_at = json_number_value(started_at);
    budget->jobs_before = (uint64_t)field_integer(self_handover(), "jobs_done");
}

int revival_restart(const struct revival *revival, struct error *err)
{
    json_t *handover = make_handover(revival);
    int rc = self_restart(handover, err);
    json_decref(handover);
    return rc;
}

/* ---- Whether to restart ---- */

static bool may_restart(const struct revival *revival)
{
    const struct cards *cards = revival->cards;
    if (cards->loop->stopping || revival->scheduler->after_job ||
        revival->scheduler->budget.is_spent)
        return false;
    /* Results may be waiting in memory. */
    if (cards->disk->failing || !LIST_EMPTY(&cards->queue->failures))
        return false;
    const double wait = fmin(cards->config->retry_seconds * pow(10, revival->restarts), day);
    return !revival->restarts || loop_now(cards->loop) - revival->started_at >= wait;
}

static bool finds_more(const struct revival *revival, const struct lookout *lookout)
{
    size_t gpus = 0;
    for (size_t i = 0; i < lookout->count; i++)
        gpus += lookout->chosen[i].info.is_gpu;
    if (gpus > count_gpus(revival->cards))
        return true;
    return lookout->count > revival->cards->count && !discovery_shuns_cpu(revival->discovery);
}

static const struct gpu *find_curable(const struct cards *cards, const struct lookout *lookout)
{
    for (const struct gpu *gpu = cards->gpus; gpu < cards->gpus + cards->count; gpu++)
        if (is_ailing(cards, gpu) && devices_include(lookout->chosen, lookout->count, &gpu->device))
            return gpu;
    return NULL;
}

static void act_on(struct revival *revival, const struct lookout *lookout)
{
    struct cards *cards = revival->cards;
    const struct gpu *curable = find_curable(cards, lookout);
    if (lookout->obstructed) {
        notice_set(cards->events->notices, NOTICE_KEY, "owld cannot restart itself for a card: %s",
                   lookout->obstacle.text);
        return;
    }
    notice_clear(cards->events->notices, NOTICE_KEY);
    if (!may_restart(revival))
        return;
    if (curable) {
        log_warning("gpu %u needs a new process: saving all work, and restarting",
                    curable->device.number);
        loop_restart(cards->loop);
    } else if (finds_more(revival, lookout)) {
        log_notice("a card has come: saving all work, and restarting to take it");
        loop_restart(cards->loop);
    }
}

/* ---- When to look ---- */

/* The longer that a card has been wanted, the less often it is looked for. */
static double look_interval(const struct revival *revival, bool expected)
{
    const struct cards *cards = revival->cards;
    const double wanted_for = loop_now(cards->loop) - revival->well_at;
    double soonest = look_soonest;
    if (!expected)
        soonest = fmax(look_soonest_on_cpu, cards->config->retry_seconds);
    const double latest = cards->count ? look_latest : look_latest_with_no_card;
    return fmax(soonest, fmin(wanted_for / 4, latest));
}

static void collect_lookout(struct revival *revival)
{
    if (!revival->lookout || !task_is_done(revival->lookout))
        return;
    struct lookout *lookout = task_join(revival->lookout);
    revival->lookout = NULL;
    revival->looked_at = loop_now(revival->cards->loop);
    act_on(revival, lookout);
    free(lookout);
}

static void update(void *data)
{
    struct revival *revival = data;
    const struct cards *cards = revival->cards;
    const double now = loop_now(cards->loop);
    collect_lookout(revival);

    const bool expected = any_is_ailing(cards) || discovery_awaits_cards(revival->discovery);
    if (expected)
        revival->unwell_at = now;
    else if (now - revival->unwell_at > day)
        revival->restarts = 0;

    /* On a machine's first start, nothing tells that a GPU is yet to come. */
    const bool uses_cpu = count_gpus(cards) < cards->count;
    if (!expected && !uses_cpu) {
        revival->well_at = now;
        notice_clear(cards->events->notices, NOTICE_KEY);
    } else if (!revival->lookout && may_restart(revival) &&
               now >= revival->looked_at + look_interval(revival, expected)) {
        struct lookout *lookout = memory_new(1, sizeof *lookout);
        lookout->options = revival->options;
        revival->lookout = task_start(lookout_run, lookout);
    }
}

void revival_open(struct revival *revival)
{
    struct loop *loop = revival->cards->loop;
    revival->restarts = (unsigned)field_integer(self_handover(), "restarts");
    revival->started_at = revival->looked_at = loop_now(loop);
    revival->well_at = revival->unwell_at = loop_now(loop);
    loop_watch(loop, update, revival);
}
