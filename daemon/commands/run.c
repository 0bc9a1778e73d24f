/* owld run: the daemon's machinery for just the given jobs. Standard output stands in for the
 * server: jobs stay in the outbox until the last has been printed, so a run that is cut short and
 * repeated prints each result and computes none twice. */
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/log.h"
#include "base/memory.h"
#include "daemon/commands/commands.h"
#include "daemon/schedule/scheduler.h"

enum { BAR_WIDTH = 20 };

/* Whoever waits at a terminal wants news, and a failure, sooner than a farm does. */
static const double retry_seconds = 1, log_seconds = 60;

static struct run {
    struct wanted {
        struct workline line;
        uint64_t id;
    } * wanted;
    size_t count, printed;
    bool refused_some, passed_over, enlisted, adding, shows_bar;
} run;

static bool is_ours(const struct job *job)
{
    return json_is_true(json_object_get(job->notes, "one_off"));
}

/* The jobs of earlier runs, in a list for each line. The others leave the queue, but not the disk.
 */
static json_t *earlier_jobs(struct daemon *daemon)
{
    char text[WORKLINE_MAX];
    json_t *by_line = json_object();
    for (size_t i = 0; i < run.count; i++) {
        workline_format(&run.wanted[i].line, text);
        json_object_set_new(by_line, text, json_array());
    }
    struct job_list *lists[] = {&daemon->queue.outbox, &daemon->queue.waiting};
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        for (struct job *job = TAILQ_FIRST(lists[i]), *next; job; job = next) {
            next = TAILQ_NEXT(job, link);
            workline_format(&job->line, text);
            json_t *ids = json_object_get(by_line, text);
            if (!ids && job->place == PLACE_RUNNING && is_ours(job))
                log_info("%s, from an earlier run, lies unfinished in %s/running/%" PRIu64,
                         workline_describe(&job->line).chars, daemon->state->path, job->id);
            if (ids && (job->place != PLACE_FINISHED || is_ours(job)))
                json_array_append_new(ids, json_integer((json_int_t)job->id));
            else
                queue_forget(daemon, job);
        }
    }
    return by_line;
}

static void on_added(void *daemon, const struct error *err)
{
    run.adding = false;
    if (err) {
        log_error("cannot queue the work: %s", err->text);
        daemon_stop(daemon);
    }
}

static void enlist(struct daemon *daemon)
{
    json_t *earlier = earlier_jobs(daemon), *ids = NULL;
    struct job **added = memory_new(run.count, sizeof(struct job *));
    size_t added_count = 0;
    for (struct wanted *wanted = run.wanted; wanted < run.wanted + run.count; wanted++) {
        char text[WORKLINE_MAX];
        workline_format(&wanted->line, text);
        ids = json_object_get(earlier, text);
        wanted->id = (uint64_t)json_integer_value(json_array_get(ids, 0));
        if (json_array_remove(ids, 0) < 0) {
            struct job *job = added[added_count++] = job_new(&wanted->line);
            job->id = wanted->id = queue_take_id(daemon);
            job->notes = json_pack("{sb}", "one_off", 1);
        }
    }
    const char *line = NULL;
    json_object_foreach (earlier, line, ids)
        for (size_t i = 0; i < json_array_size(ids); i++)
            queue_forget(daemon,
                         queue_find(daemon, (uint64_t)json_integer_value(json_array_get(ids, i))));

    run.enlisted = run.adding = true;
    queue_add(daemon, added, added_count, on_added, daemon);
    json_decref(earlier);
    free(added);
}

static void show_bar(const struct daemon *daemon)
{
    const struct gpu *gpu = daemon->gpus, *end = gpu + daemon->gpu_count;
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
                 text_duration(scheduler_seconds_left(gpu, job)).chars);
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

static void file_away(struct daemon *daemon)
{
    for (struct job *job = TAILQ_FIRST(&daemon->queue.outbox), *next; job; job = next) {
        next = TAILQ_NEXT(job, link);
        char *proof = state_path(daemon->state, is_ours(job) ? PLACE_REPORTED : PLACE_FINISHED,
                                 job->id, WORK_PROOF_FILE);
        if (job->has_proof)
            log_info("%s: its proof is %s", workline_describe(&job->line).chars, proof);
        if (is_ours(job))
            queue_retire(daemon, job, NULL, NULL, NULL);
        free(proof);
    }
}

/* In the order of the command line, passing over jobs that cannot be run. */
static void print_finished(struct daemon *daemon)
{
    for (; run.printed < run.count; run.printed++) {
        const struct job *job = queue_find(daemon, run.wanted[run.printed].id);
        if (!job)
            return;
        if (job->list != &daemon->queue.outbox) {
            if (!scheduler_is_parked(daemon, job))
                return;
            run.passed_over = true;
        } else if (print_results(job) < 0) {
            log_error("cannot print the result: %s\n  It is kept; run this again.",
                      strerror(errno));
            run.count = 0;
            daemon_stop(daemon);
            return;
        } else if (run.printed + 1 == run.count && !run.passed_over) {
            daemon->exit_status = run.refused_some ? EXIT_USAGE : EXIT_DONE;
            file_away(daemon);
        }
    }
}

static bool update(struct daemon *daemon)
{
    const struct queue *queue = &daemon->queue;
    if (!run.enlisted && daemon->gpu_count && !queue->loading && !queue->writes &&
        LIST_EMPTY(&queue->failures))
        enlist(daemon);
    if (run.enlisted && !run.adding)
        print_finished(daemon);
    if (run.shows_bar)
        show_bar(daemon);
    return !run.enlisted;
}

static void read_lines(int count, char **lines)
{
    run.wanted = memory_new((size_t)count, sizeof *run.wanted);
    for (int i = 0; i < count; i++) {
        struct error err;
        struct workline *line = &run.wanted[run.count].line;
        int rc = workline_parse(lines[i], line, &err);
        if (rc > 0 && line->type == WORK_CERT)
            rc = error_set(&err, ERROR_INPUT,
                           "a CERT needs its start value from PrimeNet; give it to the daemon");
        if (rc < 0 || (rc > 0 && !work_kind_for(line, &err))) {
            log_error("owld: line %d: %s", i + 1, err.text);
            run.refused_some = true;
        } else {
            run.count += (size_t)rc;
        }
    }
}

int command_run(int argc, char **argv)
{
    static const struct one_off one_off = {update};
    static struct daemon daemon = {
        .one_off = &one_off, .until_done = true, .exit_status = EXIT_FAILED};
    struct daemon_options *options = &daemon.options;
    const char *power = NULL;
    const struct option_spec specs[] = {
        {"state-dir", "DIR", "keep checkpoints, results and proofs in DIR", &options->state_dir},
        {"device", "SPEC", "use only these: numbers, PCI addresses or UUIDs", &options->devices},
        {"proof-power", "N", "make proofs of this power; 0 for none", &power},
        {"config", "FILE", "read the configuration from FILE", &options->config},
        {"json", NULL, "changes nothing, as results are always JSON", .flag = &(bool){false}},
        {0},
    };
    int count =
        options_parse(argc, argv,
                      "Usage: owld run LINE... [OPTION]...\n\n"
                      "Runs just these jobs, offline, and prints a JSON result line for each.\n"
                      "LINE is a work line, or an exponent for a PRP test. After an\n"
                      "interruption, the same command resumes.",
                      specs);
    read_lines(count, argv);
    if (!run.count && !run.refused_some)
        options_fail("run needs a work line or an exponent");
    if (!run.count)
        return EXIT_USAGE;

    struct error err;
    struct config *config = &daemon.config;
    if (daemon_read_config(options, config, &err) < 0)
        return exit_status_for(&err);
    if (power)
        config->proof_power = (int)options_number("proof-power", power, 0, PROOF_POWER_MAX, true);
    if (!options->state_dir) /* apart from the daemon's, so that both can run */
        strncat(config->state_dir, "/run",
                sizeof config->state_dir - strlen(config->state_dir) - 1);
    *config->hook = '\0';
    config->retry_seconds = fmin(config->retry_seconds, retry_seconds);
    config->log_seconds = fmin(config->log_seconds, log_seconds);
    run.shows_bar = isatty(STDERR_FILENO);

    if (daemon_open(&daemon, &err) < 0)
        return exit_status_for(&err);
    daemon_run(&daemon);
}
