#include "daemon/cards/discovery.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/task.h"

static const double patience_seconds = 5;

struct listing {
    char spec[sizeof((struct config *)0)->devices];
    bool lenient;
    const struct state *state;

    struct chosen_device devices[DEVICES_MAX];
    int count;
    struct error err;
    json_t *remembered;
};

static void list_devices(void *data)
{
    struct listing *listing = data;
    listing->remembered = roster_read(listing->state);
    if (listing->lenient)
        listing->count = devices_choose_present(listing->spec, listing->devices, &listing->err);
    else
        listing->count = devices_choose(listing->spec, listing->devices, &listing->err);
}

void discovery_start(struct discovery *discovery)
{
    const struct cards *cards = discovery->cards;
    struct listing *listing = memory_new(1, sizeof *listing);
    memcpy(listing->spec, cards->config->devices, sizeof listing->spec);
    listing->lenient = discovery->lenient;
    listing->state = cards->queue->state;
    discovery->began_at = loop_now(cards->loop);
    discovery->task = task_start(list_devices, listing);
    for (double end = clock_seconds() + patience_seconds;
         !task_is_done(discovery->task) && clock_seconds() < end;)
        clock_sleep(0.002);
}

static void take_devices(struct discovery *discovery, const struct listing *listing)
{
    struct cards *cards = discovery->cards;
    for (int i = 0; i < listing->count; i++) {
        const struct device_info *info = &listing->devices[i].info;
        cards->gpus[cards->count++].device = listing->devices[i];
        log_info("gpu %u: %s%s%s, %s", listing->devices[i].number, info->name,
                 *info->pci ? ", PCI " : "", info->pci, text_size((double)info->memory).chars);
    }
    cards_configure(cards);
    roster_recall(discovery->roster, json_incref(listing->remembered));
    if (*listing->err.text)
        notice_set(cards->events->notices, "missing", "Running without a configured GPU: %s",
                   listing->err.text);
    if (!*listing->spec && !cards->gpus[0].device.info.is_gpu)
        log_warning("no GPU was found, so the CPU does the work; `owld devices` says why");
}

int discovery_update(struct discovery *discovery, struct error *err)
{
    const struct cards *cards = discovery->cards;
    if (!discovery->task)
        return 0;
    if (!task_is_done(discovery->task)) {
        if (loop_now(cards->loop) - discovery->began_at > cards->config->hang_seconds)
            return error_set(err, ERROR_DEVICE,
                             "the OpenCL driver hangs while listing its devices");
        return 0;
    }
    struct listing *listing = task_join(discovery->task);
    discovery->task = NULL;
    *err = listing->err;
    if (listing->count > 0)
        take_devices(discovery, listing);
    json_decref(listing->remembered);
    free(listing);
    return cards->count ? 1 : -1;
}
