/* owld bench: times real work, through the same table of functions that the workers use. */
#include <inttypes.h>
#include <stdio.h>
#include <strings.h>

#include "base/memory.h"
#include "daemon/commands/commands.h"
#include "daemon/commands/survey.h"
#include "daemon/commands/trial.h"
#include "daemon/config/config.h"
#include "daemon/config/setting.h"
#include "gpu/residue/survey.h"
#include "protocol/control.h"

enum { DEFAULT_SECONDS = 5 };

static const char usage[] =
    "Usage: owld bench [LINE]... [OPTION]...\n\n"
    "Times real work on one device, checks included, and stores no job. LINE is a\n"
    "work line, or an exponent for a PRP test; with none, it times the usual kinds\n"
    "of work. Each runs for 5 seconds unless an option says otherwise, but a P-1\n"
    "line runs to its end unless --seconds is given.";

static const char *const usual_gpu_work[] = {
    "Test=82589933", "PRP=136279841",          "PRP=147800021",
    "PRP=332192831", "Factor=136279841,76,77", "Pminus1=1,2,136279841,-1,1000000,30000000",
};

static const char *const usual_cpu_work[] = {
    "Test=859433",
    "PRP=3021377",
    "Factor=136279841,76,77",
    "Pminus1=1,2,859433,-1,50000,1000000",
};

struct bench {
    struct work_setup setup;
    struct work_sample sample;
    int jobs; /* at once, or TESTS_AT_ONCE_AUTO */
    bool json, tune, kernels, lengths;
};

static void set_speed(json_t *json, const char *key, double speed)
{
    if (speed > 0)
        json_object_set_new(json, key, json_real(speed));
}

static bool has_res64(const struct work_setup *setup)
{
    return kind_of(setup->line.type)->outcome == OUTCOME_VERDICT;
}

static json_t *describe(const struct work_setup *setup, int jobs, const struct trial *trial)
{
    const struct work_progress *progress = &trial->progress;
    json_t *json = json_pack(
        "{ss sI so ss sf sf si}", "work", workline_describe(&setup->line).chars, "exponent",
        (json_int_t)setup->line.exponent, "device", control_text(setup->device->info.name),
        "detail", progress->detail, "open_seconds", trial->open_seconds, "seconds",
        trial->run_seconds, "errors", trial->errors);
    json_object_set_new(json, "jobs", json_integer(jobs));
    if (progress->fft_length)
        json_object_set_new(json, "fft_length", json_integer((json_int_t)progress->fft_length));
    if (*progress->shape) {
        json_object_set_new(json, "shape", json_string(progress->shape));
        json_object_set_new(json, "round_off", json_real(progress->round_off));
    }
    if (has_res64(setup)) {
        json_object_set_new(json, "iterations",
                            json_integer((json_int_t)progress->res64_iteration));
        json_object_set_new(json, "res64", json_sprintf("%016" PRIx64, progress->res64));
    }
    set_speed(json, "us_per_iteration", progress->us_per_iteration);
    set_speed(json, "ghz_days_per_day", progress->ghz_days_per_day);
    set_speed(json, "stage1_seconds", progress->stage1_seconds);
    set_speed(json, "stage2_us_per_prime", progress->stage2_us_per_prime);
    set_speed(json, "stage1_seconds_per_curve", progress->stage1_seconds_per_curve);
    set_speed(json, "stage2_seconds_per_curve", progress->stage2_seconds_per_curve);
    return json;
}

static void print_row(const struct work_setup *setup, int jobs, const struct trial *trial)
{
    const struct work_progress *progress = &trial->progress;
    bool has_stage2 = progress->stage2_us_per_prime > 0;
    struct text speed =
        text_speed(progress->ghz_days_per_day, has_stage2 ? 0 : progress->us_per_iteration,
                   progress->stage2_us_per_prime, work_seconds_per_curve(progress));
    printf("%-21s %14s  %s", workline_describe(&setup->line).chars, speed.chars, progress->detail);
    if (jobs > 1)
        printf(", %d at once", jobs);
    if (has_res64(setup))
        printf("; %016" PRIx64 " at %" PRIu64, progress->res64, progress->res64_iteration);
    if (progress->stage1_seconds > 0)
        printf("; stage 1 in %s", text_duration(progress->stage1_seconds).chars);
    if (progress->stage2_seconds_per_curve > 0)
        printf("; %.3g s of it in stage 2", progress->stage2_seconds_per_curve);
    if (trial->errors)
        printf("; %s caught", text_count(trial->errors, "error").chars);
    putchar('\n');
}

/* A benchmark in company times squarings alone. */
static bool can_be_timed_in_company(const struct workline *line)
{
    return work_can_share_card(line) && kind_of(line->type)->outcome == OUTCOME_VERDICT &&
           line->tests_saved == 0;
}

/* How many tests to time at once, or -1. */
static int count_jobs(const struct bench *bench, const struct work_setup *setup, struct error *err)
{
    const bool can_share = can_be_timed_in_company(&setup->line);
    if (bench->jobs > 1 && !can_share)
        return error_set(err, ERROR_INPUT, "--jobs %d needs a PRP test without P-1", bench->jobs);
    if (bench->jobs != TESTS_AT_ONCE_AUTO)
        return bench->jobs;
    if (!can_share || !work_may_gain_by_company(&setup->device->info, setup->line.exponent))
        return 1;
    struct work_setup shared = *setup;
    shared.settings.shares_card = true;
    struct seating seating;
    if (work_find_seating(&shared, &seating, err) < 0)
        return -1;
    return (int)seating.seats;
}

static int time_line(const struct bench *bench, const struct workline *line, struct error *err)
{
    const struct work_kind *kind = work_kind_of(line->type);
    struct work_setup setup = bench->setup;
    setup.line = *line;
    struct work_sample sample = bench->sample;
    if (kind_of(line->type)->outcome == OUTCOME_FACTORS)
        sample.iterations = 0;
    if (!sample.iterations && sample.seconds == 0 && !kind->is_timed_whole)
        sample.seconds = DEFAULT_SECONDS;
    /* Time the test alone, unless the line names a B1 for P-1 to ride on it. */
    if (has_res64(&setup) && !(line->b1 && kind->carries_rider))
        setup.line.tests_saved = 0;

    if (bench->kernels)
        return print_kernels(&setup, bench->json, err);

    struct trial trial;
    const int jobs = count_jobs(bench, &setup, err);
    int rc = -1;
    if (jobs == 1)
        rc = trial_sample(&setup, &sample, &trial, err);
    else if (jobs > 1)
        rc = trial_sample_company(&setup, (size_t)jobs, &sample, &trial, err);
    if (rc < 0)
        return error_context(err, "%s", workline_describe(line).chars);
    if (bench->json)
        control_print(describe(&setup, jobs, &trial));
    else
        print_row(&setup, jobs, &trial);
    fflush(stdout);
    return 0;
}

static int parse_line(const char *text, struct workline *line, struct error *err)
{
    int rc = workline_parse(text, line, err);
    if (rc == 0)
        return error_set(err, ERROR_INPUT, "a blank line or a comment is no work");
    if (rc < 0 || !work_kind_for(line, err))
        return -1;
    return 0;
}

static int time_lines(const struct bench *bench, const char *const *lines, size_t count)
{
    if (!bench->json && !bench->kernels)
        printf("%s, driver %s\n\n%-21s %14s  DETAIL\n", bench->setup.device->info.name,
               bench->setup.device->info.driver, "WORK", "SPEED");
    int status = EXIT_DONE;
    for (size_t i = 0; i < count; i++) {
        struct workline line;
        struct error err;
        if (parse_line(lines[i], &line, &err) < 0 || time_line(bench, &line, &err) < 0)
            status = exit_status_for(&err);
    }
    return status;
}

static int time_usual_work(struct bench *bench)
{
    if (bench->sample.seconds == 0)
        bench->sample.seconds = DEFAULT_SECONDS;
    if (bench->setup.device->info.is_gpu)
        return time_lines(bench, usual_gpu_work, COUNT_OF(usual_gpu_work));
    return time_lines(bench, usual_cpu_work, COUNT_OF(usual_cpu_work));
}

static enum transform_choice transform_named(const char *name)
{
    static const char *const names[] = {
        [TRANSFORM_AUTO] = "auto", [TRANSFORM_FP64] = "fp64", [TRANSFORM_INTEGER] = "integer"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcasecmp(name, names[i]) == 0)
            return (enum transform_choice)i;
    options_fail("--transform takes auto, fp64 or integer, not \"%s\"", name);
}

int command_bench(int argc, char **argv)
{
    const char *device = NULL, *iterations = NULL, *seconds = NULL, *transform = "auto",
               *shape = NULL, *memory = "0", *jobs = "1";
    struct bench bench = {0};
    const struct option_spec options[] = {
        {"iterations", "N", "for PRP and LL, do exactly N squarings from the start", &iterations},
        {"seconds", "S", "stop after about S seconds", &seconds},
        {"jobs", "N", "run N PRP tests at once; auto for as many as the daemon would", &jobs},
        {"transform", "KIND", "force the arithmetic: fp64 or integer", &transform},
        {"memory", "SIZE", "the most device memory to use, such as 8GiB", &memory},
        {"tune", NULL, "first try the transform's shapes, as a long job does", .flag = &bench.tune},
        {"shape", "SHAPE", "force one shape, named as --lengths names them", &shape},
        {"kernels", NULL, "time each kernel of the transform instead", .flag = &bench.kernels},
        {"lengths", NULL, "list the transform lengths and their ranges instead",
         .flag = &bench.lengths},
        {"device", "SPEC", "the device's number, PCI address or UUID", &device},
        {"json", NULL, "print a JSON object for each line", .flag = &bench.json},
        {0},
    };
    int count = options_parse(argc, argv, usage, options);

    struct work_settings *settings = &bench.setup.settings;
    settings->transform = transform_named(transform);
    settings->tuning = bench.tune ? WORK_TUNES_FIRST : WORK_NEVER_TUNES;
    bench.jobs = TESTS_AT_ONCE_AUTO;
    if (strcasecmp(jobs, "auto") != 0)
        bench.jobs = (int)options_number("jobs", jobs, 1, TESTS_AT_ONCE_MAX, true);
    if (iterations)
        bench.sample.iterations = options_number("iterations", iterations, 1, 1e12, true);
    if (seconds)
        bench.sample.seconds = options_number("seconds", seconds, 0.001, 1e9, false);

    struct error err;
    if (setting_bytes(NULL, memory, &settings->memory, &err) < 0)
        options_fail("--memory: %s", err.text);
    struct workline line;
    for (int i = 0; i < count; i++)
        if (parse_line(argv[i], &line, &err) < 0 ||
            (shape && survey_check_shape(shape, line.exponent, &err) < 0))
            return exit_status_for(&err);
    if (count == 0 && (shape || bench.kernels))
        options_fail("--%s needs a line or an exponent", shape ? "shape" : "kernels");
    snprintf(settings->shape, sizeof settings->shape, "%s", shape ? shape : "");

    bench.setup.device = devices_open_first(device, &err);
    if (!bench.setup.device)
        return exit_status_for(&err);
    int status = EXIT_DONE;
    if (bench.lengths)
        print_lengths(&bench.setup.device->info, settings->transform, bench.json);
    else if (count)
        status = time_lines(&bench, (const char *const *)argv, count);
    else
        status = time_usual_work(&bench);
    device_close(bench.setup.device);
    return status;
}
