/* owld selftest: runs each kind of work, in each arithmetic, and compares with known answers. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/paths.h"
#include "base/store.h"
#include "daemon/commands/bug_report.h"
#include "daemon/commands/commands.h"
#include "daemon/commands/trial.h"
#include "daemon/config/devices.h"
#include "gpu/device/diagnose.h"
#include "gpu/tf/selftest.h"
#include "protocol/control.h"
#include "protocol/proof.h"

enum { PROOF_POWER = 4, CERT_START = 3 };

/* The answers were computed with GMP and PARI. The small cases share an exponent, and so their
 * kernels. */
static const struct known_answer {
    const char *line;
    uint64_t iterations; /* 0 for the whole job */
    const char *answer;
    bool needs_gpu; /* too slow for a CPU device */
} known_answers[] = {
    {"PRP=22039", 0, "composite cbb463ae677490a4, with a proof"},
    {"Test=22039", 1000, "fa187f4bcf628958"},
    {"Cert=00000000000000000000000000000000,1,2,22039,-1,500", 0,
     "f8769e550c155e2cabbe9d91e6f9cf2895f7abcc361897adb7710ecc7a5c3abe"},
    {"Pminus1=1,2,22039,-1,100,5000", 0, "1221136913"},
    {"Factor=22039,30,31", 0, "1221136913"},
    {"ECM=1,2,22039,-1,173,173,1,20", 0, "1221136913"},
    {"ECM=1,2,22039,-1,43,400,1,7", 0, "1221136913", true},
    {"ECM=1,2,1063,-1,2000,2000,200", 0, "1485761479", true}, /* one random curve in five does */
    {"Test=21701", 0, "prime 0000000000000000", true},
    {"PRP=1257787", 200, "92fd2fa0d7c3041d", true},
    {"PRP=13466917", 200, "67d9838ce9ff0a49", true},
    {"Test=82589933", 50, "24e583ab8c88b787", true},
    {"PRP=147800021", 50, "4b919f8adce68a2c", true},
};

/* What a report times. */
static const struct timed_work {
    const char *line;
    double seconds;
    bool on_gpu; /* or else only on a CPU */
} timed_work[] = {
    {"PRP=79432669", 3, true},
    {"PRP=147800021", 3, true},
    {"Factor=136279841,76,77", 3, true},
    {"PRP=22039", 0.2, false},
    {"Factor=136279841,50,52", 0.2, false},
};

struct selftest {
    const char *spec; /* of the devices */
    bool json, is_for_report;
    unsigned device_number, passed, failed;
    struct work_setup setup;
};

static char *answer_of(const struct trial *trial)
{
    if (trial->finding_count == 0)
        return memory_printf("%016" PRIx64, trial->progress.res64);
    const struct result *result = &trial->findings[0].result;
    const enum kind_outcome outcome = kind_of(result->type)->outcome;
    if (outcome == OUTCOME_VERDICT)
        return memory_printf("%s %016" PRIx64 "%s", result->is_prime ? "prime" : "composite",
                             result->res64, result->proof_power ? ", with a proof" : "");
    if (outcome == OUTCOME_HASH)
        return memory_printf("%s", result->sha3_hash);
    return memory_printf("%s", result->factors[0] ? result->factors : "no factor");
}

static int store_cert_start(const struct work_setup *setup, struct error *err)
{
    size_t size = proof_residue_size(setup->line.exponent);
    unsigned char *start = memory_new(size, 1);
    start[0] = CERT_START;
    int rc =
        store_replace(setup->dir, WORK_CERT_START_FILE, NULL, &(struct iovec){start, size}, 1, err);
    free(start);
    return rc;
}

/* A whole job needs a folder for its proof and checkpoints. */
static int run_in_folder(struct work_setup *setup, struct trial *trial, struct error *err)
{
    const char *parent = getenv("TMPDIR");
    char *path = memory_printf("%s/owld-selftest-XXXXXX", parent && *parent ? parent : P_tmpdir);
    setup->dir = mkdtemp(path) ? open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    int rc = -1;
    if (setup->dir < 0) {
        error_sys(err, errno, "create %s", path);
    } else {
        const bool needs_start_value = work_kind_of(setup->line.type)->needs_start_value;
        if (!needs_start_value || store_cert_start(setup, err) == 0)
            rc = trial_run(setup, trial, err);
        close(setup->dir);
        store_remove(AT_FDCWD, path, &(struct error){0});
    }
    free(path);
    return rc;
}

static int check(struct work_setup setup, const struct known_answer *known, struct error *err)
{
    const struct work_sample sample = {.iterations = known->iterations};
    struct trial trial = {0};
    int rc = 0;
    if (sample.iterations)
        rc = trial_sample(&setup, &sample, &trial, err);
    else
        rc = run_in_folder(&setup, &trial, err);
    if (rc < 0)
        return -1;

    char *answer = answer_of(&trial);
    if (strcasecmp(answer, known->answer) != 0)
        rc = error_set(err, ERROR_DEVICE, "it gave %s instead of %s", answer, known->answer);
    else if (trial.errors)
        rc =
            error_set(err, ERROR_DEVICE, "the answer is right, but its checks caught %s on the way",
                      text_count(trial.errors, "error").chars);
    free(answer);
    return rc;
}

static const char *transform_name(const struct selftest *test)
{
    return test->setup.settings.transform == TRANSFORM_FP64 ? "fp64" : "integer";
}

/* `failure` is NULL for a pass. */
static void tell(struct selftest *test, const char *work, double began, const struct error *failure)
{
    const char *transform = transform_name(test);
    const double seconds = clock_seconds() - began;
    if (failure)
        test->failed++;
    else
        test->passed++;

    if (test->json) {
        json_t *error = failure ? control_text(failure->text) : json_null();
        control_print(json_pack("{si ss ss sb sf so}", "device", test->device_number, "work", work,
                                "transform", transform, "ok", !failure, "seconds", seconds, "error",
                                error));
    } else if (failure) {
        /* A report has the compiler's further lines among its messages. */
        const size_t length = strcspn(failure->text, test->is_for_report ? "\n" : "");
        printf("  FAILED %-7s %-18s %5.1f s: %.*s\n", transform, work, seconds, (int)length,
               failure->text);
    } else {
        printf("  ok     %-7s %-18s %5.1f s\n", transform, work, seconds);
    }
    fflush(stdout);
}

static int time_work(struct work_setup *setup, const struct timed_work *work, struct trial *trial,
                     struct error *err)
{
    const struct work_sample sample = {.seconds = work->seconds};
    if (workline_parse(work->line, &setup->line, err) != 1)
        return -1;
    setup->line.tests_saved = 0; /* or P-1 would ride on the test */
    if (trial_sample(setup, &sample, trial, err) < 0)
        return -1;
    if (trial->errors)
        return error_set(err, ERROR_DEVICE, "its checks caught %s",
                         text_count(trial->errors, "error").chars);
    return 0;
}

static void tell_speeds(struct selftest *test)
{
    for (size_t i = 0; i < COUNT_OF(timed_work); i++) {
        if (timed_work[i].on_gpu != test->setup.device->info.is_gpu)
            continue;
        struct work_setup setup = test->setup;
        struct trial trial;
        struct error err;
        const double began = clock_seconds();
        if (time_work(&setup, &timed_work[i], &trial, &err) < 0) {
            tell(test, workline_describe(&setup.line).chars, began, &err);
            continue;
        }
        const struct work_progress *progress = &trial.progress;
        printf("  speed  %-7s %-18s %s; %s\n", transform_name(test),
               workline_describe(&setup.line).chars,
               text_speed(progress->ghz_days_per_day, progress->us_per_iteration, 0, 0).chars,
               progress->detail);
        if (*progress->shape)
            printf("  plan   %s\n", progress->shape);
    }
}

static void test_transform(struct selftest *test, enum transform_choice transform)
{
    struct work_setup *setup = &test->setup;
    struct error err;
    setup->settings.transform = transform;
    for (size_t i = 0; i < COUNT_OF(known_answers); i++) {
        const struct known_answer *known = &known_answers[i];
        if (known->needs_gpu && !setup->device->info.is_gpu)
            continue;
        double began = clock_seconds();
        bool passed =
            workline_parse(known->line, &setup->line, &err) == 1 && check(*setup, known, &err) == 0;
        tell(test, workline_describe(&setup->line).chars, began, passed ? NULL : &err);
    }
    double began = clock_seconds();
    bool passed = tf_selftest(setup->device, transform, &err) == 0;
    tell(test, "TF, every kernel", began, passed ? NULL : &err);
    if (test->is_for_report)
        tell_speeds(test);
}

static void test_device(struct selftest *test, const struct chosen_device *chosen)
{
    if (!test->json)
        printf("Device %u: %s\n", chosen->number, chosen->info.name);
    if (test->is_for_report)
        bug_report_describe(&chosen->info);
    struct error err;
    char *cache = path_of_cache();
    test->device_number = chosen->number;
    test->setup.device = device_open(&chosen->info, cache, &err);
    free(cache);
    if (!test->setup.device) {
        tell(test, "opening it", clock_seconds(), &err);
        return;
    }
    if (chosen->info.has_fp64)
        test_transform(test, TRANSFORM_FP64);
    test_transform(test, TRANSFORM_INTEGER);
    device_close(test->setup.device);
}

static int test_devices(void *data)
{
    struct selftest *test = data;
    struct error err;
    struct chosen_device chosen[DEVICES_MAX];
    const int count = devices_choose(test->spec, chosen, &err);
    const bool has_gpu = count > 0 && chosen[0].info.is_gpu;
    if (test->is_for_report && !test->spec && !has_gpu) {
        char *cause = devices_diagnose("");
        printf("No GPU shows. %s\n", cause);
        free(cause);
    }
    if (count < 0)
        return exit_status_for(&err);
    for (int i = 0; i < count; i++)
        test_device(test, &chosen[i]);
    if (!test->json)
        printf("%u passed, %u failed\n", test->passed, test->failed);
    return test->failed ? EXIT_FAILED : EXIT_DONE;
}

int command_selftest(int argc, char **argv)
{
    struct selftest test = {
        .setup = {.dir = -1, .settings = {.checkpoint_seconds = 600, .proof_power = PROOF_POWER}}};
    const struct option_spec options[] = {
        {"device", "SPEC", "only these numbers, PCI addresses or UUIDs", &test.spec},
        {"json", NULL, "print a JSON object for each check", .flag = &test.json},
        {"report", NULL, "print a page for a bug report, with no personal data",
         .flag = &test.is_for_report},
        {0},
    };
    if (options_parse(argc, argv,
                      "Usage: owld selftest [OPTION]...\n\n"
                      "Runs each kind of work on each GPU, and compares with known answers.\n"
                      "It exits with 1 if any is wrong, or if a check caught an error.",
                      options))
        options_fail("selftest takes no operand");
    if (test.json && test.is_for_report)
        options_fail("--report is a page for people; give it or --json, not both");

    log_set_level(LOG_WARNING);
    return test.is_for_report ? bug_report_run(test_devices, &test) : test_devices(&test);
}
