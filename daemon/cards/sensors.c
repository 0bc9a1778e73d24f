#include "daemon/cards/sensors.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/task.h"

/* Readings are taken this often, and count as unknown once they are this old. */
static const double interval_seconds = 2, stale_seconds = 30;

struct reading_task {
    size_t count;
    struct card_reading {
        struct device_info info;
        struct readings readings;
        double taken_at;
    } cards[];
};

static void read_all(void *data)
{
    struct reading_task *all = data;
    for (struct card_reading *card = all->cards; card < all->cards + all->count; card++) {
        if (!card->info.is_gpu || !nvml_read(&card->info, &card->readings))
            card->readings = hwmon_read("", card->info.pci);
        card->taken_at = clock_seconds();
    }
}

static void start_reading(struct sensors *sensors)
{
    const struct cards *cards = sensors->cards;
    struct reading_task *all = memory_new(1, sizeof *all + cards->count * sizeof *all->cards);
    all->count = cards->count;
    for (size_t i = 0; i < cards->count; i++)
        all->cards[i].info = cards->gpus[i].device.info;
    sensors->task = task_start(read_all, all);
}

/* A counter of energy misses no peak, so where there is one, the power is taken from it. It falls
 * when the driver is loaded again. */
static void take_reading(struct gpu *gpu, const struct card_reading *card)
{
    const double joules = card->readings.joules - gpu->readings.joules;
    const double seconds = card->taken_at - gpu->read_at;
    gpu->readings = card->readings;
    gpu->read_at = card->taken_at;
    if (joules >= 0 && seconds > 0)
        gpu->readings.watts = joules / seconds;
}

static void end_reading(struct sensors *sensors)
{
    struct reading_task *all = task_join(sensors->task);
    sensors->task = NULL;
    sensors->read_at = loop_now(sensors->cards->loop);
    for (size_t i = 0; i < all->count; i++)
        take_reading(&sensors->cards->gpus[i], &all->cards[i]);
    free(all);
}

/* Those that the device works on pay by their shares of it. With none, the next may have begun
 * since the last pass. */
static void charge_jobs(struct gpu *gpu, double joules)
{
    struct job *working[GPU_JOBS_MAX];
    const size_t count = gpu_working_jobs(gpu, working);
    double all_shares = 0;
    for (size_t i = 0; i < count; i++)
        all_shares += working[i]->share;
    for (size_t i = 0; i < count && all_shares > 0; i++)
        working[i]->cost.joules += joules * working[i]->share / all_shares;
    for (size_t i = 0; i < gpu->job_count && all_shares == 0; i++) {
        struct job *job = gpu->jobs[i];
        if (job->turn && !job->on_cpu) {
            job->cost.joules += joules;
            return;
        }
    }
}

/* A card works on for a while after a stop is ordered. */
static bool is_worth_reading(const struct cards *cards)
{
    if (!cards->count || !cards->gpus[0].device.info.is_gpu)
        return false;
    return !cards->loop->stopping || cards_have_jobs(cards);
}

void sensors_update(struct sensors *sensors)
{
    struct cards *cards = sensors->cards;
    const double now = loop_now(cards->loop);
    if (sensors->task && task_is_done(sensors->task))
        end_reading(sensors);

    for (struct gpu *gpu = cards->gpus; gpu < cards->gpus + cards->count; gpu++) {
        if (now > sensors->read_at + stale_seconds)
            gpu->readings = NO_READINGS;
        const double joules = gpu->readings.watts * (now - sensors->charged_at);
        if (joules > 0) {
            gpu->joules += joules;
            charge_jobs(gpu, joules);
        }
    }
    sensors->charged_at = now;

    const bool is_due = !sensors->read_at || now >= sensors->read_at + interval_seconds;
    if (is_due && !sensors->task && is_worth_reading(cards))
        start_reading(sensors);
}
