#include "daemon/cards/discovery.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/task.h"

static const double patience_seconds = 5;

struct listing {
    const struct state *state;
    json_t *remembered;

    struct chosen_device all[DEVICES_MAX], chosen[DEVICES_MAX];
    size_t count, chosen_count;
};

static void list_devices(void *data)
{
    struct listing *listing = data;
    listing->remembered = roster_read(listing->state);
    listing->count = devices_list(listing->all);
}

void discovery_start(struct discovery *discovery)
{
    const struct cards *cards = discovery->cards;
    struct listing *listing = memory_new(1, sizeof *listing);
    listing->state = cards->queue->state;
    discovery->began_at = loop_now(cards->loop);
    discovery->task = task_start(list_devices, listing);

    const double deadline = clock_seconds() + patience_seconds;
    while (!task_is_done(discovery->task) && clock_seconds() < deadline)
        clock_sleep(0.002);
}

static bool driver_hangs(const struct discovery *discovery)
{
    const struct cards *cards = discovery->cards;
    return discovery->task &&
           loop_now(cards->loop) - discovery->began_at > cards->config->hang_seconds;
}

bool discovery_shuns_cpu(const struct discovery *discovery)
{
    return discovery->patient && roster_misses_gpus(discovery->roster);
}

bool discovery_awaits_cards(const struct discovery *discovery)
{
    return *discovery->missing.text || roster_misses_gpus(discovery->roster) ||
           driver_hangs(discovery);
}

static bool is_worth_waiting(const struct discovery *discovery)
{
    const char *spec = discovery->cards->config->devices;
    if (!discovery->patient)
        return false;
    if (roster_misses_gpus(discovery->roster))
        return true;
    /* A number beyond the list, typed on the command line, is more likely a slip. */
    if (!discovery->lenient && discovery->listing->count && text_is_made_of(spec, "0123456789, "))
        return false;
    return *spec != '\0';
}

/* Fails unless there is a device to use, or one to wait for. */
static int choose(struct discovery *discovery, struct error *err)
{
    const struct cards *cards = discovery->cards;
    struct listing *listing = discovery->listing;
    const char *spec = cards->config->devices;
    const size_t count =
        devices_pick(spec, listing->all, listing->count, listing->chosen, &discovery->missing);
    listing->chosen_count = count;
    for (size_t i = 0; i < count; i++)
        if (config_check_gpu(cards->config, &listing->chosen[i], err) < 0)
            return -1;

    /* A card that the operator has left out of `devices` is no loss. */
    const bool has_cpu = count && !listing->chosen[count - 1].info.is_gpu;
    roster_open(discovery->roster, listing->remembered);
    if (discovery->misses_cards && (!*spec || has_cpu))
        roster_note_absent(discovery->roster, listing->all, listing->count);

    if (!*discovery->missing.text)
        return 0;
    if (discovery->patient && !count && devices_check_spec(spec, err) < 0)
        return -1;
    const bool waits = is_worth_waiting(discovery);
    if (waits || (count && discovery->lenient)) {
        log_warning("%s%s", discovery->missing.text, waits ? "\n  owld waits for its cards." : "");
        return 0;
    }
    *err = discovery->missing;
    return -1;
}

static void take_device(struct cards *cards, const struct chosen_device *device)
{
    const struct device_info *info = &device->info;
    struct gpu *gpu = &cards->gpus[cards->count++];
    gpu->device = *device;
    gpu->readings = NO_READINGS;
    gpu->speeds.are_of_cpu = !info->is_gpu;
    log_info("gpu %u: %s%s%s, %s", device->number, info->name, *info->pci ? ", PCI " : "",
             info->pci, text_size((double)info->memory).chars);
}

/* Returns whether there were any to take. */
static bool take_devices(struct discovery *discovery)
{
    struct cards *cards = discovery->cards;
    const struct listing *listing = discovery->listing;
    for (size_t i = 0; i < listing->chosen_count; i++)
        if (listing->chosen[i].info.is_gpu || !discovery_shuns_cpu(discovery))
            take_device(cards, &listing->chosen[i]);
    if (!cards->count)
        return false;

    cards_configure(cards);
    roster_recall(discovery->roster);
    if (!*cards->config->devices && !cards->gpus[0].device.info.is_gpu)
        log_warning("no GPU was found, so the CPU does the work; `owld devices` says why");
    if (discovery->on_found)
        discovery->on_found(discovery->on_found_data);
    return true;
}

int discovery_update(struct discovery *discovery, struct error *err)
{
    if (discovery->task && task_is_done(discovery->task)) {
        discovery->listing = task_join(discovery->task);
        discovery->task = NULL;
        if (choose(discovery, err) < 0)
            return -1;
    }
    if (driver_hangs(discovery) && !discovery->patient)
        return error_set(err, ERROR_DEVICE, "the OpenCL driver hangs while listing its devices");
    if (!discovery->listing || discovery->cards->count)
        return 0;
    return take_devices(discovery);
}
