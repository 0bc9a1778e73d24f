#include "daemon/commands/terminal.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/log.h"
#include "base/memory.h"

enum { BAR_WIDTH = 20 };

static bool is_ours(const struct job *job)
{
    return json_is_true(json_object_get(job->notes, "one_off"));
}

/* The jobs of earlier runs, in a list for each line. The others leave the queue, but not the disk.
 */
static json_t *earlier_jobs(struct terminal *terminal)
{
    char text[WORKLINE_MAX];
    json_t *by_line = json_object();
    for (size_t i = 0; i < terminal->count; i++) {
        workline_format(&terminal->wanted[i].line, text);
        json_object_set_new(by_line, text, json_array());
    }
    struct job_list *lists[] = {&terminal->queue->outbox, &terminal->queue->waiting};
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        for (struct job *job = TAILQ_FIRST(lists[i]), *next; job; job = next) {
            next = TAILQ_NEXT(job, link);
            workline_format(&job->line, text);
            json_t *ids = json_object_get(by_line, text);
            if (!ids && job->tray == TRAY_RUNNING && is_ours(job))
                log_info("%s, from an earlier run, lies unfinished in %s/running/%" PRIu64,
                         workline_describe(&job->line).chars, terminal->queue->state->path,
                         job->id);
            if (ids && (job->tray != TRAY_FINISHED || is_ours(job)))
                json_array_append_new(ids, json_integer((json_int_t)job->id));
            else
                queue_forget(terminal->queue, job);
        }
    }
    return by_line;
}

static void on_added(void *data, const struct error *err)
{
    struct terminal *terminal = data;
    terminal->adding = false;
    if (err) {
        log_error("cannot queue the work: %s", err->text);
        loop_stop(terminal->queue->loop);
    }
}

static void enlist(struct terminal *terminal)
{
    json_t *earlier = earlier_jobs(terminal), *ids = NULL;
    struct job **added = memory_new(terminal->count, sizeof(struct job *));
    size_t added_count = 0;
    for (struct wanted *wanted = terminal->wanted; wanted < terminal->wanted + terminal->count;
         wanted++) {
        char text[WORKLINE_MAX];
        workline_format(&wanted->line, text);
        ids = json_object_get(earlier, text);
        wanted->id = (uint64_t)json_integer_value(json_array_get(ids, 0));
        if (json_array_remove(ids, 0) < 0) {
            struct job *job = added[added_count++] = job_new(&wanted->line);
            job->id = wanted->id = queue_take_id(terminal->queue);
            job->notes = json_pack("{sb}", "one_off", 1);
        }
    }
    const char *line = NULL;
    json_object_foreach (earlier, line, ids)
        for (size_t i = 0; i < json_array_size(ids); i++)
            queue_forget(terminal->queue, queue_find(terminal->queue, (uint64_t)json_integer_value(
                                                                          json_array_get(ids, i))));

    terminal->enlisted = terminal->adding = true;
    queue_add(terminal->queue, added, added_count, on_added, terminal);
    json_decref(earlier);
    free(added);
}

static void show_bar(const struct terminal *terminal)
{
    const struct gpu *gpu = terminal->cards->gpus, *end = gpu + terminal->cards->count;
    while (gpu < end && !gpu_current_job(gpu))
        gpu++;
    const struct job *job = gpu < end ? gpu_current_job(gpu) : NULL;
    char text[160] = "";
    if (job && job->progress) {
        const struct work_progress *progress = job->progress;
        char bar[BAR_WIDTH + 1] = "";
        for (int i = 0; i < BAR_WIDTH; i++)
            bar[i] = i + 0.5 < progress->fraction * BAR_WIDTH ? '#' : '.';
        snprintf(text, sizeof text, "%s [%s] %5.1f%%  %s  ETA %s",
                 workline_describe(&job->line).chars, bar, 100 * progress->fraction,
                 text_speed(progress->ghz_days_per_day, progress->us_per_iteration,
                            progress->stage2_us_per_prime)
                     .chars,
                 text_duration(gpu_seconds_left(gpu, job)).chars);
    } else if (job) {
        snprintf(text, sizeof text, "%s: preparing its kernels",
                 workline_describe(&job->line).chars);
    }
    struct winsize window = {0};
    if (ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col &&
        window.ws_col < sizeof text)
        text[window.ws_col - 1] = '\0';
    log_set_footer(text);
}

static int print_results(const struct job *job)
{
    log_set_footer("");
    for (size_t i = 0; i < json_array_size(job->results); i++)
        if (json_dumpf(json_array_get(job->results, i), stdout, JSON_COMPACT) < 0 || puts("") < 0)
            return -1;
    return fflush(stdout);
}

static void file_away(struct terminal *terminal)
{
    for (struct job *job = TAILQ_FIRST(&terminal->queue->outbox), *next; job; job = next) {
        next = TAILQ_NEXT(job, link);
        char *proof =
            state_path(terminal->queue->state, is_ours(job) ? TRAY_REPORTED : TRAY_FINISHED,
                       job->id, WORK_PROOF_FILE);
        if (job->has_proof)
            log_info("%s: its proof is %s", workline_describe(&job->line).chars, proof);
        if (is_ours(job))
            queue_retire(terminal->queue, job, NULL, NULL, NULL);
        free(proof);
    }
}

/* In the order of the command line, passing over jobs that cannot be run. */
static void print_finished(struct terminal *terminal)
{
    for (; terminal->printed < terminal->count; terminal->printed++) {
        const struct job *job = queue_find(terminal->queue, terminal->wanted[terminal->printed].id);
        if (!job)
            return;
        if (job->list != &terminal->queue->outbox) {
            if (!cards_is_parked(terminal->cards, job))
                return;
            terminal->passed_over = true;
        } else if (print_results(job) < 0) {
            log_error("cannot print the result: %s\n  It is kept; run this again.",
                      strerror(errno));
            terminal->count = 0;
            loop_stop(terminal->queue->loop);
            return;
        } else if (terminal->printed + 1 == terminal->count && !terminal->passed_over) {
            terminal->printed_all = true;
            file_away(terminal);
        }
    }
}

static bool update(struct source *source)
{
    struct terminal *terminal = (struct terminal *)source;
    const struct queue *queue = terminal->queue;
    if (!terminal->enlisted && !queue->loading && !queue->writes && LIST_EMPTY(&queue->failures))
        enlist(terminal);
    if (terminal->enlisted && !terminal->adding)
        print_finished(terminal);
    if (terminal->shows_bar)
        show_bar(terminal);
    return terminal->enlisted;
}

static bool is_settled(const struct source *source)
{
    return ((const struct terminal *)source)->enlisted;
}

static void stop(struct source *source)
{
    (void)source;
}

void terminal_open(struct terminal *terminal, struct queue *queue, const struct cards *cards)
{
    terminal->source = (struct source){update, is_settled, stop};
    terminal->queue = queue;
    terminal->cards = cards;
    terminal->shows_bar = isatty(STDERR_FILENO);
    queue->outbox_window = SIZE_MAX;
}
