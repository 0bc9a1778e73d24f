/* flip_bits: the trials, the processes that share them out, and the table of how they ended. */
#include <fcntl.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/options.h"
#include "base/store.h"
#include "daemon/config/devices.h"
#include "protocol/proof.h"
#include "tests/flips/flipper.h"
#include "tests/flips/scenario.h"

static const char usage[] =
    "Usage: flip_bits [WORK]... [OPTION]...\n\n"
    "Runs short jobs on the real kernels, each with one random bit of the device's\n"
    "memory flipped at a random moment, and compares their results with GMP's. WORK is\n"
    "prp, proof, cofactor, cert, ll, stage1, ride, pairs, polynomial or resident; by\n"
    "default all of those. It may also be curves or crop, which are stage 1 of ECM on\n"
    "the sweeps, and both its stages on many curves. An --exponent must then be that of a\n"
    "Mersenne prime.\n\n"
    "  HARMLESS  the result is right, and nothing was seen\n"
    "  CAUGHT    the job saw the fault, and its result is right\n"
    "  REOPENED  the job failed, and was right once it was opened again\n"
    "  CRASHED   the process died or hung, or the device could do no more\n"
    "  WRONG     the result is wrong\n\n"
    "The exit status is 0 if none crashed and none was wrong.";

enum { MAX_PROCESSES = 64, MAX_ROWS = SCENARIOS * FIELDS, HUNG_SECONDS = 600 };
enum outcome { HARMLESS, CAUGHT, REOPENED, CRASHED, WRONG, OUTCOMES };

/* One scenario in one field. Each process finds the rest for itself, at its first trial. */
struct row {
    const struct scenario *scenario;
    const struct field *field;
    uint64_t operations; /* of a run without a fault */
};

/* Trials go round the rows, so that all have had their share when the time is up. */
static struct {
    struct row rows[MAX_ROWS];
    size_t row_count;
    uint64_t seed, first, count, exponent;
    double deadline;
    const char *device;
    bool is_verbose;
} plan;

/* In memory that all the processes share. */
static struct tally {
    _Atomic uint64_t trials_taken;
    atomic_uint counts[MAX_ROWS][OUTCOMES];
    struct {
        bool is_open;
        uint64_t trial;
    } in_hand[MAX_PROCESSES];
} * tally;

static struct row *row_of(uint64_t trial)
{
    return &plan.rows[trial % plan.row_count];
}

static uint64_t number_of(uint64_t trial)
{
    return plan.first + trial / plan.row_count;
}

static void record(uint64_t trial, enum outcome outcome, const char *detail)
{
    static const char *const names[] = {"harmless", "caught", "reopened", "crashed", "wrong"};
    const struct row *row = row_of(trial);
    tally->counts[row - plan.rows][outcome]++;
    if (outcome >= CRASHED || plan.is_verbose)
        fprintf(stderr, "%s --field %s --seed %" PRIu64 " --first %" PRIu64 ": %s: %s\n",
                row->scenario->name, row->field->name, plan.seed, number_of(trial), names[outcome],
                detail);
}

static struct run run_of(const struct row *row, struct device *device)
{
    const struct scenario *scenario = row->scenario;
    return (struct run){scenario, plan.exponent, scenario->proof_power, device, row->field};
}

static void run_or_exit(const struct run *run, struct answer *answer)
{
    struct error err;
    if (scenario_run(run, answer, &err) == 0)
        return;
    error_context(&err, "%s in %s, without a fault", run->scenario->name, run->field->name);
    exit(exit_status_for(&err));
}

/* A fault may cost a proof some of its power, and the proof must then be the right one for that. */
static const struct answer *right_answer(const struct row *row, unsigned proof_power)
{
    static struct answer *known[SCENARIOS][PROOF_MAX_POWER + 1];
    struct answer **answer = &known[row->scenario - scenarios][proof_power];
    if (!*answer) {
        struct run run = run_of(row, NULL);
        run.proof_power = proof_power;
        *answer = memory_new(1, sizeof **answer);
        run_or_exit(&run, *answer);
    }
    return *answer;
}

static void run_without_fault(struct row *row, struct device *device)
{
    struct run run = run_of(row, device);
    run.is_verbose = plan.is_verbose;
    struct answer answer;
    run_or_exit(&run, &answer);
    const struct answer *right = right_answer(row, run.proof_power);
    if (!answers_agree(&answer, right) || answer.warnings || answer.was_replanned) {
        fprintf(stderr, "%s in %s goes wrong without a fault; try --verbose\n", row->scenario->name,
                row->field->name);
        exit(EXIT_FAILED);
    }
    row->operations = answer.operations;
}

static enum outcome judge(const struct row *row, const struct answer *answer)
{
    if (!answers_agree(answer, right_answer(row, answer->result.proof_power)))
        return WRONG;
    if (answer->reopenings)
        return REOPENED;
    return answer->warnings ? CAUGHT : HARMLESS;
}

static void seed_trial(uint64_t trial)
{
    const struct row *row = row_of(trial);
    uint64_t name = number_of(trial) * MAX_ROWS + (uint64_t)(row->scenario - scenarios);
    for (size_t i = 0; fields[i] != row->field; i++)
        name += SCENARIOS;
    uint64_t bits = (name + (plan.seed << 32)) * UINT64_C(0x9E3779B97F4A7C15);
    bits = (bits ^ bits >> 29) * UINT64_C(0xBF58476D1CE4E5B9);
    srand48((long)(bits >> 32));
}

/* A device that can do no more ends the process, and its parent starts another. */
static void run_trial(uint64_t trial, struct device *device)
{
    const struct row *row = row_of(trial);
    seed_trial(trial);
    struct run run = run_of(row, device);
    run.flip_at = 1 + (uint64_t)lrand48() % row->operations;
    run.is_verbose = plan.is_verbose;

    struct error err;
    struct answer answer;
    if (scenario_run(&run, &answer, &err) < 0) {
        error_context(&err, "%s", flipper_describe());
        _exit(exit_status_for(&err));
    }
    if (!*flipper_describe()) {
        fputs("the job ended before its fault, so it does not repeat itself\n", stderr);
        _exit(EXIT_FAILED);
    }
    record(trial, judge(row, &answer), flipper_describe());
}

static int serve(size_t process)
{
    struct error err;
    struct device *device = devices_open_first(plan.device, &err);
    if (!device)
        return exit_status_for(&err);
    flipper_attach(device);
    while (clock_seconds() < plan.deadline) {
        const uint64_t trial = tally->trials_taken++;
        if (trial >= plan.count * plan.row_count)
            break;
        alarm(HUNG_SECONDS);
        if (row_of(trial)->operations == 0)
            run_without_fault(row_of(trial), device);
        tally->in_hand[process].trial = trial;
        tally->in_hand[process].is_open = true;
        run_trial(trial, device);
        tally->in_hand[process].is_open = false;
    }
    return EXIT_DONE;
}

/* The parent never opens a device: drivers do not outlast a fork. */
static pid_t start_process(size_t process)
{
    const pid_t pid = fork();
    if (pid < 0)
        options_fail("cannot start so many processes");
    if (pid == 0)
        _exit(serve(process));
    return pid;
}

/* Returns false if one failed outside a trial. */
static bool run_processes(size_t count)
{
    pid_t pids[MAX_PROCESSES];
    for (size_t process = 0; process < count; process++)
        pids[process] = start_process(process);

    bool all_served = true;
    int status = 0;
    for (pid_t pid = wait(&status); pid > 0; pid = wait(&status)) {
        size_t process = 0;
        while (process + 1 < count && pids[process] != pid)
            process++;
        if (tally->in_hand[process].is_open) {
            const char *cause = WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "it gave up";
            record(tally->in_hand[process].trial, CRASHED, cause);
            tally->in_hand[process].is_open = false;
            pids[process] = start_process(process);
        } else if (status != 0) {
            all_served = false;
        }
    }
    return all_served;
}

/* Returns how many trials ended badly. */
static unsigned print_tally(void)
{
    unsigned bad = 0;
    printf("%-11s%-9s%10s%10s%10s%10s%10s\n", "WORK", "FIELD", "HARMLESS", "CAUGHT", "REOPENED",
           "CRASHED", "WRONG");
    for (size_t i = 0; i < plan.row_count; i++) {
        printf("%-11s%-9s", plan.rows[i].scenario->name, plan.rows[i].field->name);
        for (enum outcome outcome = HARMLESS; outcome < OUTCOMES; outcome++)
            printf("%10u", tally->counts[i][outcome]);
        putchar('\n');
        bad += tally->counts[i][CRASHED] + tally->counts[i][WRONG];
    }
    return bad;
}

static bool is_among(const char *name, char *const *names, int count)
{
    for (int i = 0; i < count; i++)
        if (strcmp(name, names[i]) == 0)
            return true;
    return false;
}

static void plan_rows(char *const *works, int count, const char *field)
{
    int named = 0;
    for (const struct scenario *scenario = scenarios; scenario < scenarios + SCENARIOS;
         scenario++) {
        const bool is_wanted = count ? is_among(scenario->name, works, count) : !scenario->is_slow;
        if (!is_wanted)
            continue;
        named++;
        for (size_t i = 0; i < FIELDS; i++)
            if (!field || strcmp(field, fields[i]->name) == 0)
                plan.rows[plan.row_count++] = (struct row){scenario, fields[i]};
    }
    if (named < count)
        options_fail("some WORK is unknown, or is named twice");
    if (plan.row_count == 0)
        options_fail("there is no field \"%s\"", field);
}

int main(int argc, char **argv)
{
    const char *count = "10", *seed = "1", *first = "0", *processes = "1", *seconds = "1e9";
    const char *field = NULL, *exponent = NULL;
    const struct option_spec options[] = {
        {"count", "N", "faults for each work and field; 10 by default", &count},
        {"seed", "N", "which faults", &seed},
        {"first", "N", "the number of the first fault, to repeat one that went badly", &first},
        {"field", "NAME", "only this arithmetic, as in FP64 or M61", &field},
        {"exponent", "P", "a larger prime, for all work but proof and cofactor", &exponent},
        {"processes", "N", "run so many side by side", &processes},
        {"seconds", "S", "start no trial after this time", &seconds},
        {"device", "SPEC", "the device's number, PCI address or UUID", &plan.device},
        {"verbose", NULL, "print each trial, with its job's log", .flag = &plan.is_verbose},
        {0},
    };
    const int works = options_parse(argc, argv, usage, options);
    plan_rows(argv, works, field);
    plan.count = (uint64_t)options_number("count", count, 1, 1e8, true);
    plan.seed = (uint64_t)options_number("seed", seed, 0, UINT32_MAX, true);
    plan.first = (uint64_t)options_number("first", first, 0, 1e8, true);
    if (exponent)
        plan.exponent = (uint64_t)options_number("exponent", exponent, MIN_DEVICE_EXPONENT,
                                                 RING_MAX_EXPONENT, true);
    const size_t process_count = options_number("processes", processes, 1, MAX_PROCESSES, true);
    const double began = clock_seconds();
    plan.deadline = began + options_number("seconds", seconds, 1, 1e9, false);

    tally = mmap(NULL, sizeof *tally, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    char folder[] = "/dev/shm/owld-flips-XXXXXX";
    if (tally == MAP_FAILED || !mkdtemp(folder) || chdir(folder) < 0)
        options_fail("cannot use shared memory");
    const bool all_served = run_processes(process_count);
    struct error ignored;
    store_remove(AT_FDCWD, folder, &ignored);

    const unsigned bad = print_tally();
    printf("\n%.0f seconds\n", clock_seconds() - began);
    return all_served && bad == 0 ? EXIT_DONE : EXIT_FAILED;
}
