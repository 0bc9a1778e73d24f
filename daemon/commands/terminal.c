#include "daemon/commands/terminal.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/field.h"
#include "base/log.h"
#include "base/memory.h"

enum { BAR_WIDTH = 20 };

static bool is_ours(const struct job *job)
{
    return field_flag(job->notes, "one_off");
}

static bool is_same_line(const struct workline *a, const struct workline *b)
{
    char text_a[WORKLINE_MAX], text_b[WORKLINE_MAX];
    workline_format(a, text_a);
    workline_format(b, text_b);
    return strcmp(text_a, text_b) == 0;
}

static bool is_claimed(const struct id_list *claimed, const struct job *job)
{
    for (size_t i = 0; i < claimed->count; i++)
        if (claimed->ids[i] == job->id)
            return true;
    return false;
}

/* The job that an earlier run has left for this line, or NULL. */
static const struct job *find_earlier(const struct queue *queue, const struct workline *line,
                                      const struct id_list *claimed)
{
    const struct job *job = queue_first_of_number(queue, line->exponent);
    for (; job; job = queue_next_of_number(job)) {
        bool is_usable = job->tray != TRAY_FINISHED || is_ours(job);
        if (is_usable && is_same_line(&job->line, line) && !is_claimed(claimed, job))
            return job;
    }
    return NULL;
}

/* They leave the queue, but not the disk. */
static void forget_unclaimed(struct queue *queue, struct job_list *jobs,
                             const struct id_list *claimed)
{
    for (struct job *job = TAILQ_FIRST(jobs), *next; job; job = next) {
        next = TAILQ_NEXT(job, link);
        if (is_claimed(claimed, job))
            continue;
        if (job->tray == TRAY_RUNNING && is_ours(job))
            log_info("%s, from an earlier run, lies unfinished in %s/running/%" PRIu64,
                     workline_describe(&job->line).chars, queue->state->path, job->id);
        queue_forget(queue, job);
    }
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
    struct queue *queue = terminal->queue;
    struct id_list claimed = {0};
    struct job **added = memory_new(terminal->count, sizeof(struct job *));
    size_t added_count = 0;
    for (size_t i = 0; i < terminal->count; i++) {
        struct wanted *wanted = &terminal->wanted[i];
        const struct job *earlier = find_earlier(queue, &wanted->line, &claimed);
        if (earlier) {
            wanted->id = earlier->id;
            id_list_add(&claimed, earlier->id);
            continue;
        }
        struct job *job = job_new(&wanted->line);
        job->id = wanted->id = queue_take_id(queue);
        job->notes = json_pack("{sb}", "one_off", 1);
        added[added_count++] = job;
    }
    forget_unclaimed(queue, &queue->outbox, &claimed);
    forget_unclaimed(queue, &queue->waiting, &claimed);

    terminal->enlisted = terminal->adding = true;
    queue_add(queue, added, added_count, on_added, terminal);
    free(claimed.ids);
    free(added);
}

static void describe_progress(const struct gpu *gpu, const struct job *job, char *text, size_t size)
{
    const struct work_progress *progress = job->progress;
    struct job *working[GPU_JOBS_MAX];
    const size_t count = gpu_working_jobs(gpu, working);
    struct text work = workline_describe(&job->line);
    if (count > 1)
        work = text_printf("%s +%zu", work.chars, count - 1);
    if (!progress) {
        snprintf(text, size, "%s: preparing its kernels", work.chars);
        return;
    }
    char bar[BAR_WIDTH + 1] = "";
    for (int i = 0; i < BAR_WIDTH; i++)
        bar[i] = i + 0.5 < progress->fraction * BAR_WIDTH ? '#' : '.';
    const struct text speed =
        text_speed(progress->ghz_days_per_day, progress->us_per_iteration,
                   progress->stage2_us_per_prime, work_seconds_per_curve(progress));
    snprintf(text, size, "%s [%s] %5.1f%%  %s  ETA %s", work.chars, bar, 100 * progress->fraction,
             speed.chars, text_duration(gpu_seconds_to_end(gpu, job)).chars);
}

/* For the first GPU that has a job. */
static void show_bar(const struct cards *cards)
{
    char text[160] = "";
    for (size_t i = 0; i < cards->count && !*text; i++) {
        const struct job *job = gpu_current_job(&cards->gpus[i]);
        if (job)
            describe_progress(&cards->gpus[i], job, text, sizeof text);
    }
    struct winsize window = {0};
    ioctl(STDERR_FILENO, TIOCGWINSZ, &window);
    if (window.ws_col && window.ws_col < sizeof text)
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
            if (!terminal->waits_no_more && !cards_is_parked(terminal->cards, job))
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
        show_bar(terminal->cards);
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

void terminal_print_rest(struct terminal *terminal)
{
    terminal->waits_no_more = true;
    print_finished(terminal);
}

void terminal_open(struct terminal *terminal, struct queue *queue, const struct cards *cards)
{
    terminal->source = (struct source){update, is_settled, stop};
    terminal->queue = queue;
    terminal->cards = cards;
    terminal->shows_bar = isatty(STDERR_FILENO);
    queue->outbox_window = SIZE_MAX;
}
