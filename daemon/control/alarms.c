#include "daemon/control/alarms.h"

#include "base/field.h"

static const double look_interval = 0.5;

/* In retry intervals. */
static const double outage_patience = 60;

/* A card that errs all the time is told of once in a retry interval. */
static void look_for_errors(const struct cards *cards, const struct gpu *gpu,
                            struct gpu_alarms *told)
{
    const double now = loop_now(cards->loop);
    if (gpu->errors <= told->errors_told || now < told->next_error_event)
        return;
    const struct text errors = text_count((long long)(gpu->errors - told->errors_told), "error");
    event_of_gpu(cards->events, HOOK_GPU_ERROR, &gpu->device,
                 text_printf("checks have caught %s", errors.chars).chars);
    told->errors_told = gpu->errors;
    told->next_error_event = now + cards->config->retry_seconds;
}

static void look_for_idling(const struct cards *cards, const struct gpu *gpu,
                            struct gpu_alarms *told)
{
    const bool is_starved = cards_is_starved(cards, gpu);
    if (is_starved && !told->told_of_idling) {
        const struct text spell = text_duration(loop_now(cards->loop) - gpu->occupied_at);
        event_of_gpu(cards->events, HOOK_GPU_IDLE, &gpu->device,
                     text_printf("no work for %s", spell.chars).chars);
    }
    told->told_of_idling = is_starved;
}

static void look_for_outage(struct alarms *alarms, const struct cards *cards)
{
    const double now = loop_now(cards->loop), seconds = now - alarms->server_well_at;
    json_t *status = primenet_status(alarms->primenet);
    const char *trouble = field_text(status, "trouble");
    if (!*trouble) {
        alarms->server_well_at = now;
        alarms->told_of_outage = false;
    } else if (!alarms->told_of_outage &&
               seconds > outage_patience * cards->config->retry_seconds) {
        event_outage(cards->events, seconds, trouble);
        alarms->told_of_outage = true;
    }
    json_decref(status);
}

static void look(void *data)
{
    struct alarms *alarms = data;
    const struct cards *cards = alarms->cards;
    if (loop_now(cards->loop) < alarms->next_look)
        return;
    alarms->next_look = loop_now(cards->loop) + look_interval;
    for (size_t i = 0; i < cards->count; i++) {
        look_for_errors(cards, &cards->gpus[i], &alarms->gpus[i]);
        look_for_idling(cards, &cards->gpus[i], &alarms->gpus[i]);
    }
    look_for_outage(alarms, cards);
}

void alarms_watch(struct alarms *alarms)
{
    loop_watch(alarms->cards->loop, look, alarms);
}
