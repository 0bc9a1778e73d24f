#include "daemon/control/metrics.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/field.h"
#include "base/memory.h"

/* A figure of the status report, at `key` in its object `within`, if that is given. */
struct metric {
    const char *name, *within, *key;
    double scale;
    const char *help;
};

/* clang-format off */
static const struct metric daemon_metrics[] = {
    {"healthy", NULL, "healthy", 1, "Whether nothing needs attention."},
    {"uptime_seconds", NULL, "uptime_seconds", 1, "Time since start-up."},
    {"queue_jobs", "queue", "jobs", 1, "Jobs that are queued or running."},
    {"queue_parked_jobs", "queue", "parked", 1, "Jobs that no GPU can run."},
    {"queue_held_jobs", "queue", "held", 1, "Jobs that wait for `owlctl allow`."},
    {"queue_seconds", "queue", "seconds", 1, "Time until the last queued job ends."},
    {"outbox_jobs", "outbox", "jobs", 1, "Finished jobs that are not yet reported."},
    {"outbox_oldest_seconds", "outbox", "oldest_seconds", 1, "Age of the oldest of them."},
    {"refused_jobs", "outbox", "refused", 1, "Jobs whose results the server refused."},
    {"withheld_jobs", "outbox", "withheld", 1, "Jobs whose results were made offline."},
    {"primenet_silence_seconds", "primenet", "contact_seconds", 1, "Time since a server answered."},
    {"log_dropped_lines_total", NULL, "log_lines_dropped", 1, "Lines that the log could not write."},
    {"disk_free_bytes", "disk", "free", 1, "Free space in the state directory."},
    {"disk_reserved_bytes", "disk", "reserved", 1, "Space reserved by started jobs."},
    {0},
};

static const struct metric gpu_metrics[] = {
    {"gpu_errors_total", NULL, "errors", 1, "Errors that checks caught."},
    {"gpu_failures_total", NULL, "failures", 1, "Times that it was set aside."},
    {"gpu_temperature_celsius", NULL, "celsius", 1, "Its temperature."},
    {"gpu_power_watts", NULL, "watts", 1, "The power that it draws."},
    {"gpu_clock_hertz", NULL, "megahertz", 1e6, "The clock of its cores."},
    {"gpu_energy_joules_total", NULL, "joules", 1, "The energy that it has used."},
    {"gpu_jobs_at_once", NULL, "jobs_at_once", 1, "The jobs that it works on."},
    {"gpu_job_exponent", "job", "exponent", 1, "The exponent that it works on."},
    {"gpu_job_done_ratio", "job", "fraction", 1, "How much of its job is done."},
    {"gpu_job_remaining_seconds", "job", "eta_seconds", 1, "Time until its job ends."},
    {"gpu_iteration_seconds", "job", "us_per_iteration", 1e-6, "Its time for one squaring."},
    {"gpu_tf_speed_gigahertz", "job", "ghz_days_per_day", 1, "Trial factoring, in GHz-days a day."},
    {"gpu_stage2_prime_seconds", "job", "stage2_us_per_prime", 1e-6, "P-1's time for one prime."},
    {"gpu_curve_seconds", "job", "seconds_per_curve", 1, "ECM's time for one curve."},
    {0},
};
/* clang-format on */

static void introduce(FILE *out, const char *name, const char *help)
{
    fprintf(out, "# HELP owld_%s %s\n# TYPE owld_%s %s\n", name, help, name,
            strstr(name, "_total") ? "counter" : "gauge");
}

static void print_single(FILE *out, const char *name, const char *help, uint64_t value)
{
    introduce(out, name, help);
    fprintf(out, "owld_%s %" PRIu64 "\n", name, value);
}

static void print_sample(FILE *out, const struct metric *metric, const char *labels,
                         const json_t *entry)
{
    if (metric->within)
        entry = json_object_get(entry, metric->within);
    const json_t *value = json_object_get(entry, metric->key);
    if (json_is_boolean(value))
        fprintf(out, "owld_%s%s %d\n", metric->name, labels, json_is_true(value));
    else if (json_is_number(value))
        fprintf(out, "owld_%s%s %.15g\n", metric->name, labels,
                metric->scale * json_number_value(value));
}

/* The text format escapes just these three characters. */
static void print_label(FILE *out, const json_t *gpu, const char *key)
{
    fprintf(out, ",%s=\"", key);
    for (const char *c = field_text(gpu, key); *c; c++) {
        if (*c == '\n')
            fputs("\\n", out);
        else if (*c == '"' || *c == '\\')
            fprintf(out, "\\%c", *c);
        else
            fputc(*c, out);
    }
    fputc('"', out);
}

static int number_of(const json_t *gpu)
{
    return (int)field_integer(gpu, "number");
}

static void print_gpus(FILE *out, const json_t *gpus)
{
    static const char *const states[] = {"starting", "running", "idle",
                                         "resting",  "paused",  "failed"};
    size_t i = 0;
    json_t *gpu = NULL;
    introduce(out, "gpu_info", "The identity of each GPU.");
    json_array_foreach (gpus, i, gpu) {
        fprintf(out, "owld_gpu_info{gpu=\"%d\"", number_of(gpu));
        print_label(out, gpu, "name");
        print_label(out, gpu, "pci");
        print_label(out, gpu, "uuid");
        fputs("} 1\n", out);
    }
    introduce(out, "gpu_state", "1 for the state that the GPU is in.");
    json_array_foreach (gpus, i, gpu)
        for (size_t j = 0; j < COUNT_OF(states); j++)
            fprintf(out, "owld_gpu_state{gpu=\"%d\",state=\"%s\"} %d\n", number_of(gpu), states[j],
                    field_is(gpu, "state", states[j]));
    for (const struct metric *metric = gpu_metrics; metric->name; metric++) {
        introduce(out, metric->name, metric->help);
        json_array_foreach (gpus, i, gpu)
            print_sample(out, metric, text_printf("{gpu=\"%d\"}", number_of(gpu)).chars, gpu);
    }
}

static uint64_t count_primes(const json_t *notices)
{
    uint64_t count = 0;
    for (size_t i = 0; i < json_array_size(notices); i++)
        count += notice_is_of_prime(field_text(json_array_get(notices, i), "key"));
    return count;
}

char *metrics_text(const json_t *status, const struct config *config, const struct disk *disk,
                   const struct events *events)
{
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        abort();

    introduce(out, "build_info", "The version of owld.");
    fputs("owld_build_info{version=\"" OWLD_VERSION "\"} 1\n", out);
    for (const struct metric *metric = daemon_metrics; metric->name; metric++) {
        introduce(out, metric->name, metric->help);
        print_sample(out, metric, "", status);
    }
    print_single(out, "disk_trouble",
                 "Whether the state directory is short of space or takes no writes.",
                 disk->low || disk->failing);
    print_single(out, "primenet_enabled", "Whether a PrimeNet user is set.", *config->user != '\0');
    print_single(out, "unacknowledged_primes", "Primes that `owlctl ack` has not cleared.",
                 count_primes(json_object_get(status, "notices")));
    print_single(out, "factors_total", "Factors found.", events->factors_found);
    introduce(out, "jobs_finished_total", "Jobs finished, by kind of work.");
    for (int type = 0; type < WORK_TYPES; type++)
        fprintf(out, "owld_jobs_finished_total{kind=\"%s\"} %" PRIu64 "\n",
                kind_of(type)->short_name, events->jobs_finished[type]);
    print_gpus(out, json_object_get(status, "gpus"));

    fclose(out);
    return text;
}
