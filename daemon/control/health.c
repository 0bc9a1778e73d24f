#include "daemon/control/health.h"

#include <inttypes.h>
#include <stdarg.h>

#include "base/field.h"
#include "base/memory.h"
#include "daemon/control/figures.h"
#include "protocol/control.h"

enum { NOTICES_SHOWN = 20 };

/* Time enough to upload a proof over a slow line. */
static const double unsent_seconds = 12 * 3600;

/* Takes over `age`, which is null for a condition. */
static void add_entry(json_t *list, const char *key, const char *text, json_t *age)
{
    json_array_append_new(list, json_pack("{so so so}", "key", control_text(key), "text",
                                          control_text(text), "age_seconds", age));
}

PRINTF_LIKE(3) static void add(json_t *list, const char *key, const char *format, ...)
{
    char text[2 * CONFIG_TEXT_MAX];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    add_entry(list, key, text, json_null());
}

static struct text jobs_text(size_t count)
{
    return text_count((long long)count, "job");
}

static void check_disk(const struct health *health, json_t *list)
{
    const struct disk *disk = health->cards->disk;
    const struct queue *queue = health->cards->queue;
    const struct job *delayed = health->tally->first_delayed;
    const char *path = queue->state->path;
    if (disk->failing || !LIST_EMPTY(&queue->failures))
        add(list, "disk", "Cannot write to %s: %s\n%s", path,
            disk->failing ? disk->failure.text : queue->failure.text, disk_prospect(disk));
    else if (disk->low)
        add(list, "disk", "%s is short of space. Free some, or raise disk_limit.", path);
    else if (delayed && delayed->disk_failures)
        add(list, "disk", "%s cannot use its folder in %s: %s",
            workline_describe(&delayed->line).chars, path, delayed->trouble);
}

static void check_discovery(const struct health *health, json_t *list)
{
    const struct discovery *discovery = health->discovery;
    if (discovery->task)
        add(list, "discovery", "Waiting for the driver to list its GPUs.");
    else if (*discovery->missing.text)
        add(list, "missing", "Waiting for a card: %s", discovery->missing.text);
}

static void check_silent_cards(const struct health *health, json_t *list)
{
    const struct cards *cards = health->cards;
    for (const struct gpu *gpu = cards->gpus; gpu < cards->gpus + cards->count; gpu++) {
        const double silence = loop_now(cards->loop) - gpu->stepped_at;
        if (gpu->worker && silence > cards->config->hang_seconds / 3)
            add(list, text_printf("silent-%u", gpu->device.number).chars,
                "GPU %u has given no answer for %s. At %s it is set aside.", gpu->device.number,
                text_duration(silence).chars, text_duration(cards->config->hang_seconds).chars);
    }
}

/* With no user, an empty queue is how the operator has left it. */
static void check_idle_cards(const struct health *health, json_t *list)
{
    const struct cards *cards = health->cards;
    if (!*cards->config->user || !scheduler_wants_work(health->scheduler))
        return;
    long long count = 0;
    for (size_t i = 0; i < cards->count; i++)
        count += cards_is_starved(cards, &cards->gpus[i]);
    if (count)
        add(list, "idle", "No work has come for %s in %s.", text_count(count, "GPU").chars,
            text_duration(GPU_IDLE_RETRIES * cards->config->retry_seconds).chars);
}

static void check_thermometers(const struct health *health, json_t *list)
{
    const struct cards *cards = health->cards;
    for (const struct gpu *gpu = cards->gpus; gpu < cards->gpus + cards->count; gpu++) {
        const bool was_asked = gpu->read_at > 0 || !gpu->device.info.is_gpu;
        if (gpu->config->rest_celsius > 0 && was_asked && isnan(gpu->readings.celsius))
            add(list, text_printf("thermometer-%u", gpu->device.number).chars,
                "GPU %u does not tell its temperature, so rest_temperature cannot protect it.",
                gpu->device.number);
    }
}

static void check_jobs(const struct health *health, json_t *list)
{
    const struct tally *tally = health->tally;
    const struct job *parked = tally->first_parked, *held = tally->first_held;
    if (parked)
        add(list, "parked",
            "%s parked, first %s: %s\nMend that and run `owlctl resume`, or `owlctl remove %" PRIu64
            "`.",
            jobs_text(tally->parked).chars, workline_describe(&parked->line).chars,
            scheduler_why_waiting(health->cards, parked), parked->id);
    if (held)
        add(list, "held",
            "%s held, first %s: %s\n`owlctl allow %" PRIu64 "` runs it, and `owlctl remove %" PRIu64
            "` drops it.",
            jobs_text(tally->held).chars, workline_describe(&held->line).chars, held->objection,
            held->id, held->id);
}

static void check_primenet(const struct health *health, json_t *list)
{
    const char *trouble = field_text(health->primenet, "trouble");
    const bool unreached = json_is_null(json_object_get(health->primenet, "contact_seconds"));
    if (unreached && *trouble)
        add(list, "contact", "PrimeNet has not been reached since owld started: %s", trouble);
    else if (unreached && health->uptime_seconds > health->cards->config->retry_seconds)
        add(list, "contact", "PrimeNet has not answered since owld started.");
    else if (*trouble)
        add(list, "contact", "The last request to a server failed: %s", trouble);
}

static bool outbox_has_assignment(const struct queue *queue)
{
    const struct job *job = NULL;
    TAILQ_FOREACH (job, &queue->outbox, link)
        if (job_is_assigned(job))
            return true;
    return false;
}

static void check_outbox(const struct health *health, json_t *list)
{
    const struct queue *queue = health->cards->queue;
    const time_t oldest = health->cards->disk->oldest_unsent;
    const double age = oldest && queue->outbox_count ? difftime(time(NULL), oldest) : 0;
    if (*queue->config->user && age > unsent_seconds)
        add(list, "unsent", "%s not yet reported, the oldest for %s. Try `owlctl sync`.",
            jobs_text(queue->outbox_count).chars, text_duration(age).chars);
    else if (!config_delivers(queue->config) && outbox_has_assignment(queue))
        add(list, "unsent",
            "Assigned work is finished, and cannot be reported until `user` is set in owld.conf.");
}

static void check_set_aside(const struct health *health, json_t *list)
{
    static const char advice[] = "`owlctl results --unsent` prints them; then use `owlctl send` or "
                                 "`owlctl mark-sent`.";
    const struct queue *queue = health->cards->queue;
    if (queue->refused_count)
        add(list, "refused", "The server has refused the results of %s. %s",
            jobs_text(queue->refused_count).chars, advice);
    if (queue->withheld_count && config_delivers(queue->config))
        add(list, "withheld", "The results of %s were made offline, and are not sent unasked. %s",
            jobs_text(queue->withheld_count).chars, advice);
}

static void check_settings(const struct health *health, json_t *list)
{
    const struct cards *cards = health->cards;
    const struct config *config = cards->config;
    const struct hooks *hooks = cards->events->hooks;
    if (hooks->broken)
        add(list, "hook", "The hook cannot be run: %s\nIts events wait until it can.",
            hooks->breakage.text);
    for (size_t i = 0; i < config->section_count; i++) {
        const struct gpu_section *section = &config->sections[i];
        if (cards_ignore_section(cards, section))
            add(list, text_printf("section-%s", section->name).chars,
                "The section [gpu %s] of the configuration applies to no GPU in use.",
                section->name);
    }
}

static void add_notice(json_t *list, const char *key, const json_t *notice)
{
    const char *text = field_text(notice, "text");
    add_entry(list, key, *text ? text : key, age_of((time_t)field_integer(notice, "time")));
}

json_t *health_notices(const struct health *health)
{
    static void (*const checks[])(const struct health *, json_t *) = {
        check_disk, check_discovery, check_silent_cards, check_idle_cards, check_thermometers,
        check_jobs, check_primenet,  check_outbox,       check_set_aside,  check_settings,
    };
    json_t *primes = json_array(), *others = json_array();
    for (size_t i = 0; i < COUNT_OF(checks); i++)
        checks[i](health, others);

    const char *key = NULL;
    json_t *notice = NULL;
    size_t left_out = 0;
    json_object_foreach (health->cards->events->notices->shown, key, notice) {
        if (notice_is_of_prime(key))
            add_notice(primes, key, notice);
        else if (json_array_size(others) < NOTICES_SHOWN)
            add_notice(others, key, notice);
        else
            left_out++;
    }
    if (left_out)
        add(others, "more", "And %zu more, which the log has.", left_out);
    json_array_extend(primes, others);
    json_decref(others);
    return primes;
}
