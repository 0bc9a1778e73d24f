#include "tests/flips/scenario.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/store.h"
#include "base/task.h"
#include "gpu/checked/course.h"
#include "gpu/ecm/harvest.h"
#include "gpu/ecm/stage2.h"
#include "gpu/number/gcd.h"
#include "gpu/pm1/scan.h"
#include "gpu/residue/mersenne.h"
#include "protocol/product.h"
#include "protocol/proof.h"
#include "tests/flips/flipper.h"
#include "tests/support/pm1.h"

enum { LAST_SQUARINGS = 300, PROOF_POWER = 5, TABLE_REGISTERS = 140, MAX_REOPENINGS = 2 };

/* A hundred squarings, by the flipper's clock. */
#define OFTEN 0.002
#define NEVER 3600

/* The run in hand, for the functions that stand in for the product's. */
static const struct run *present;
static struct answer *noted;
static size_t present_curves; /* of its line */

static void square(mpz_t x, unsigned subtrahend, uint64_t p)
{
    mpz_mul(x, x, x);
    mpz_sub_ui(x, x, subtrahend);
    mersenne_reduce(x, p);
}

/* An early residue that has filled all its bits serves as a late one: no check can tell. */
static void find_stand_in(mpz_t x, unsigned start, unsigned subtrahend, uint64_t p)
{
    mpz_set_ui(x, start);
    for (uint64_t bits = 1; bits < 16 * p; bits *= 2)
        square(x, subtrahend, p);
}

/* The checkpoint of a PRP or LL test; each passes over what is the other's. */
static int save_test(const struct work_setup *setup, const struct mark *mark, struct error *err)
{
    struct course course;
    course_init(&course, setup, 0);
    struct snapshot *snapshot = course_snapshot(&course, mark);
    json_object_update_new(snapshot->fields,
                           json_pack("{sI s{si}}", "latest", (json_int_t)mark->iteration, "proof",
                                     "power", setup->settings.proof_power));
    mpz_set(snapshot->numbers[1], mark->value);
    return course_save_durably(&course, snapshot, err);
}

static int skip_to_last_squarings(const struct work_setup *setup, struct error *err)
{
    const uint64_t p = setup->line.exponent;
    struct mark mark = {p - LAST_SQUARINGS};
    mpz_init(mark.value);
    if (setup->line.type == WORK_LL)
        find_stand_in(mark.value, 4, 2, p);
    else
        find_stand_in(mark.value, 3, 0, p);
    int rc = save_test(setup, &mark, err);
    mpz_clear(mark.value);
    return rc;
}

/* A proof needs the true residues. The device has the last waypoint to store. */
static int skip_to_last_waypoint(const struct work_setup *setup, struct error *err)
{
    enum { WAYPOINTS = (1 << PROOF_POWER) - 1 };
    static struct mark marks[WAYPOINTS]; /* the last lies just before its waypoint */
    const uint64_t p = setup->line.exponent;
    for (size_t i = 0; i < WAYPOINTS && marks[i].iteration == 0; i++) {
        const uint64_t end = proof_waypoint(p, PROOF_POWER, i + 1) - (i + 1 == WAYPOINTS ? 20 : 0);
        mpz_init_set_ui(marks[i].value, 3);
        if (i > 0)
            mark_copy(&marks[i], &marks[i - 1]);
        for (; marks[i].iteration < end; marks[i].iteration++)
            square(marks[i].value, 0, p);
    }
    for (size_t i = 0; i + 1 < WAYPOINTS; i++) {
        const struct work_adoption waypoint = {marks[i].iteration, marks[i].value};
        if (work_kind_of(WORK_PRP)->adopt_proof_residue(setup->dir, &setup->line, &waypoint, err) <
            0)
            return -1;
    }
    return save_test(setup, &marks[WAYPOINTS - 1], err);
}

static int store_cert_start(const struct work_setup *setup, struct error *err)
{
    const uint64_t p = setup->line.exponent;
    mpz_t start;
    mpz_init(start);
    find_stand_in(start, 3, 0, p);
    const struct iovec bytes = {proof_encode(start, p), proof_residue_size(p)};
    int rc = store_create(setup->dir, WORK_CERT_START_FILE, &bytes, 1, err);
    free(bytes.iov_base);
    mpz_clear(start);
    return rc;
}

static int run_stage1_on_host(const struct work_setup *setup, struct error *err)
{
    struct work *job = work_open(setup, err);
    if (!job)
        return -1;
    struct work_progress progress = {0};
    while (strcmp(progress.stage, "S2") != 0 && work_advance(job, err) == WORK_RUNNING)
        work_progress(job, &progress);
    work_close(job);
    return strcmp(progress.stage, "S2") == 0 ? 0 : -1;
}

/* Each P-1 line has a factor within its bounds. The number of an ECM line is prime. */
const struct scenario scenarios[SCENARIOS] = {
    {"prp", "PRP=20011", 0, OFTEN, .prepare = skip_to_last_squarings},
    {"proof", "PRP=20011", PROOF_POWER, NEVER, .prepare = skip_to_last_waypoint},
    {"cofactor", "PRP=1,2,20533,-1,\"1314113\"", 0, NEVER, .prepare = skip_to_last_squarings},
    {"cert", "Cert=00000000000000000000000000000001,1,2,20011,-1,300", 0, OFTEN,
     .prepare = store_cert_start},
    {"ll", "Test=20011", 0, OFTEN, .prepare = skip_to_last_squarings},
    {"stage1", "Pminus1=1,2,20533,-1,200,200", 0, OFTEN},
    {"ride", "B1=150,B2=150;PRP=1,2,20533,-1", 0, OFTEN},
    {"pairs", "Pminus1=1,2,21313,-1,17,2000", 0, NEVER, .prepare = run_stage1_on_host},
    {"polynomial", "Pminus1=1,2,21313,-1,17,2000", 0, NEVER, 2, run_stage1_on_host},
    {"resident", "Pminus1=1,2,21313,-1,17,2000", 0, NEVER, 8, run_stage1_on_host},
    {"curves", "ECM=1,2,21701,-1,60,60,2", 0, OFTEN, .is_slow = true},
    {"crop", "ECM=1,2,21701,-1,60,400,8", 0, OFTEN, .is_slow = true},
};

/* Fixed costs make the same plan on every device. */
int __wrap_costs_measure(struct costs *costs, struct guard *guard, const struct work_setup *setup,
                         struct error *err)
{
    *costs = test_costs(TABLE_REGISTERS, present->scenario->batch > 0);
    if (present->scenario->batch > 0) {
        costs->difference = 100;
        costs->full_batch = present->scenario->batch;
        costs->in_batch = 0.5;
    }
    return 0;
}

struct costs __wrap_costs_on_ring(const struct costs *costs, const struct ring *ring,
                                  unsigned terms)
{
    return *costs;
}

__typeof__(scan_prepare) __real_scan_prepare;
int __wrap_scan_prepare(struct scan *scan, const mpz_t y, const mpz_t product, struct error *err)
{
    const bool by_polynomial = scan->scheme.method == &polynomial_method;
    if (mpz_cmp_ui(product, 1) != 0 || by_polynomial != (present->scenario->batch > 0))
        noted->was_replanned = true;
    return __real_scan_prepare(scan, y, product, err);
}

__typeof__(gcd_new) __real_gcd_new;
struct gcd *__wrap_gcd_new(const struct workline *line, uint64_t b1, uint64_t b2, const mpz_t y,
                           const mpz_t product)
{
    noted->stage1 = product_digest(y);
    noted->stage2 = product_digest(product);
    return __real_gcd_new(line, b1, b2, y, product);
}

/* The same curves each time, and quick to set up. */
int __wrap_getentropy(void *bits, size_t size)
{
    memset(bits, 0, size);
    return 0;
}

/* One crop of all the curves, on GMP too, so that stage 2 has the same plan. */
__typeof__(ring_full_batch) __real_ring_full_batch;
size_t __wrap_ring_full_batch(const struct ring *ring)
{
    return present_curves ? present_curves : __real_ring_full_batch(ring);
}

int __wrap_ecm_costs_measure(struct ecm_costs *costs, struct guard *guard, uint64_t memory,
                             struct error *err)
{
    *costs = (struct ecm_costs){guard->exponent, 1e-5, 1, ring_register_size(guard->ring), memory};
    return 0;
}

static void divide(mpz_t above, mpz_t below, uint64_t p)
{
    mpz_t modulus;
    mpz_init(modulus);
    mersenne_number(modulus, p);
    mpz_invert(below, below, modulus);
    mpz_mul(above, above, below);
    mersenne_reduce(above, p);
    mpz_set_ui(below, 1);
    mpz_clear(modulus);
}

/* The scale of a point depends on where the legs ended. */
__typeof__(edwards_to_montgomery) __real_edwards_to_montgomery;
void __wrap_edwards_to_montgomery(struct curve *curve, mpz_t *values, size_t count, size_t i,
                                  uint64_t exponent)
{
    __real_edwards_to_montgomery(curve, values, count, i, exponent);
    divide(curve->x, curve->z, exponent);
    divide(curve->a24, curve->c24, exponent);
}

__typeof__(harvest_take) __real_harvest_take;
void __wrap_harvest_take(struct harvest *harvest, size_t i, struct curve *curve)
{
    if (i == 0)
        noted->stage1 = noted->stage2 = 0;
    noted->stage1 += product_digest(curve->x) + product_digest(curve->a24);
    noted->stage2 += product_digest(curve->product);
    __real_harvest_take(harvest, i, curve);
}

__typeof__(field_is_allowed) __real_field_is_allowed;
bool __wrap_field_is_allowed(const struct field *field, const struct device_info *device,
                             enum transform_choice choice)
{
    return field == present->field && __real_field_is_allowed(field, device, choice);
}

/* So that the CPU's work ends at the same operation in every run. */
__typeof__(task_is_done) __real_task_is_done;
bool __wrap_task_is_done(const struct task *task)
{
    while (!__real_task_is_done(task))
        clock_sleep(1e-4);
    return true;
}

/* The shifts. */
int __wrap_RAND_bytes(unsigned char *bytes, int count)
{
    for (int i = 0; i < count; i++)
        bytes[i] = (unsigned char)lrand48();
    return 1;
}

int __wrap_fsync(int fd)
{
    return 0;
}

/* Whatever finds a fault says so in a warning. */
__typeof__(log_line) __real_log_line;
PRINTF_LIKE(2) void __wrap_log_line(int priority, const char *format, ...)
{
    char text[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    if (noted && priority <= LOG_WARNING)
        noted->warnings++;
    if (!present || present->is_verbose)
        __real_log_line(priority, "%s", text);
}

/* The test that P-1 rides on is left once P-1 has its result. */
static int run_to_result(const struct work_setup *setup, struct result *result, struct error *err)
{
    struct work *job = work_open(setup, err);
    if (!job)
        return -1;
    struct work_finding findings[WORK_MAX_RESULTS];
    bool has_result = false;
    while (!has_result && work_advance(job, err) != WORK_FAILED)
        has_result = work_findings(job, findings) > 0 && findings[0].is_final;
    work_close(job);
    if (!has_result)
        return -1;
    *result = findings[0].result;
    return 0;
}

static int run_in_folder(int dir, struct error *err)
{
    const struct scenario *scenario = present->scenario;
    struct work_setup setup = {.dir = dir};
    setup.settings.checkpoint_seconds = scenario->checkpoint_seconds;
    setup.settings.proof_power = present->proof_power;
    setup.settings.tuning = WORK_NEVER_TUNES;
    if (workline_parse(scenario->line, &setup.line, err) != 1)
        return -1;
    present_curves = setup.line.curves;
    const bool exponent_is_free = !scenario->proof_power && !*workline_known_factors(&setup.line);
    if (present->exponent && exponent_is_free)
        setup.line.exponent = present->exponent;
    if (scenario->prepare && scenario->prepare(&setup, err) < 0)
        return -1;
    if (!present->device)
        return run_to_result(&setup, &noted->result, err);

    setup.device = present->device;
    flipper_start(present->flip_at);
    int rc = run_to_result(&setup, &noted->result, err);
    for (; rc < 0 && noted->reopenings < MAX_REOPENINGS; noted->reopenings++) {
        log_warning("the job failed: %s", err->text);
        rc = run_to_result(&setup, &noted->result, err);
    }
    noted->operations = flipper_stop();
    return rc;
}

int scenario_run(const struct run *run, struct answer *answer, struct error *err)
{
    char path[] = "job-XXXXXX";
    const int dir = mkdtemp(path) ? open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    if (dir < 0)
        return error_sys(err, errno, "create %s", path);

    *answer = (struct answer){0};
    present = run;
    noted = answer;
    int rc = run_in_folder(dir, err);
    present = NULL;
    noted = NULL;

    struct error ignored;
    store_remove(AT_FDCWD, path, &ignored);
    close(dir);
    return rc;
}

bool answers_agree(const struct answer *answer, const struct answer *right)
{
    const struct result *a = &answer->result, *b = &right->result;
    if (answer->stage1 != right->stage1)
        return false;
    if (answer->stage2 != right->stage2 && !answer->was_replanned)
        return false;
    return a->is_prime == b->is_prime && a->res64 == b->res64 && a->b1 == b->b1 && a->b2 == b->b2 &&
           strcmp(a->res2048, b->res2048) == 0 && strcmp(a->proof_md5, b->proof_md5) == 0 &&
           strcmp(a->sha3_hash, b->sha3_hash) == 0 && strcmp(a->factors, b->factors) == 0 &&
           a->curves == b->curves;
}
