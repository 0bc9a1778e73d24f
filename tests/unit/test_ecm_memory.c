/* ECM in little memory: whole jobs on cards that are not at hand, whose launcher counts bytes. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/memory.h"
#include "gpu/checked/course.h"
#include "gpu/ecm/edwards.h"
#include "gpu/ecm/stage2_pass.h"
#include "gpu/residue/backend.h"
#include "gpu/residue/rehearsal.h"
#include "gpu/residue/resident/known_answer.h"
#include "gpu/residue/transform/probe.h"
#include "tests/support/cards.h"
#include "tests/support/primality.h"

#define MIB (UINT64_C(1) << 20)
#define ASSIGNED "ECM=0123456789ABCDEF0123456789ABCDEF,"

struct buffer {
    size_t size;
};

static struct card {
    struct device device;
    struct launcher ordinary, extended;
    uint64_t free, held, peak; /* another program has all that is not free at first */
    unsigned refusals, passes;
    bool refuses_next_timing, refuses_launches;
    uint64_t timed_for; /* the memory of the last timing that came to its end */
    unsigned seconds_skipped;
} card;

static struct buffer *allocate(struct launcher *launcher, size_t size, const void *data,
                               struct error *err)
{
    if (card.held + size > card.free) {
        card.refusals++;
        error_set(err, ERROR_MEMORY, "the device is out of memory");
        return NULL;
    }
    card.held += size;
    card.peak = MAX(card.peak, card.held);
    struct buffer *buffer = memory_new(1, sizeof *buffer);
    buffer->size = size;
    return buffer;
}

static void release(struct launcher *launcher, struct buffer *buffer)
{
    card.held -= buffer ? buffer->size : 0;
    free(buffer);
}

static struct kernel *build(struct launcher *launcher, const char *source, const char *name,
                            unsigned registers, struct error *err)
{
    return memory_new(1, 1);
}

static void discard(struct launcher *launcher, struct kernel *kernel)
{
    free(kernel);
}

static int launch(struct launcher *launcher, const struct launch *launch, struct error *err)
{
    if (card.refuses_launches)
        return error_set(err, ERROR_MEMORY, "launch: the device is out of memory");
    return 0;
}

/* No kernel runs, so every value is 1 and every check holds. */
struct sweeps *__wrap_probe_open(struct device *device, const struct shape *shape,
                                 uint64_t exponent, struct error *err)
{
    return sweeps_open(device, shape, exponent, err);
}

int __wrap_known_answer_check(struct ring *ring, size_t members, struct error *err)
{
    return 0;
}

int __wrap_rehearse(struct routine *routine, struct ring *ring, const struct script *script,
                    struct error *err)
{
    return 0;
}

int __wrap_ring_wait(struct ring *ring, struct error *err)
{
    return ring_report(ring, err);
}

void __wrap_batch_set(struct batch x, mpz_t *values)
{
}

int __wrap_batch_get(mpz_t *values, struct batch x, struct error *err)
{
    for (size_t i = 0; i < x.count; i++)
        mpz_set_ui(values[i], 1);
    return 0;
}

int __wrap_edwards_check(struct calculator *c, mpz_t *values, size_t count, struct error *err)
{
    return 1;
}

__typeof__(pass_read) __real_pass_read;
int __wrap_pass_read(struct pass *pass, mpz_t *products, struct error *err)
{
    card.passes++;
    return __real_pass_read(pass, products, err) < 0 ? -1 : 1;
}

/* As on an H100. */
__typeof__(ecm_costs_measure) __real_ecm_costs_measure;
int __wrap_ecm_costs_measure(struct ecm_costs *costs, struct guard *guard, uint64_t memory,
                             struct error *err)
{
    card.refuses_launches = card.refuses_next_timing;
    const int rc = __real_ecm_costs_measure(costs, guard, memory, err);
    card.refuses_launches = card.refuses_next_timing = false;
    if (rc < 0)
        return -1;
    card.timed_for = memory;
    costs->transform = 0.4e-12 * (double)guard->exponent;
    return 0;
}

/* Each step is the least there is. */
double __wrap_course_step_seconds(const struct course *course)
{
    return 0;
}

void __wrap_harvest_run(void *harvest)
{
}

__typeof__(clock_seconds) __real_clock_seconds;
double __wrap_clock_seconds(void)
{
    return __real_clock_seconds() + card.seconds_skipped;
}

int __wrap_fsync(int fd)
{
    return 0;
}

/* `memory` is the setting. */
static struct rig rig_on(const char *name, uint64_t memory, const char *line)
{
    json_decref(card.device.findings);
    card = (struct card){.device = {.cache_dir = -1, .root = &card.device}};
    struct device *device = &card.device;
    assert_true(posed_card_named(name, &device->info));
    card.free = device->info.memory;
    card.ordinary = posed_launcher(device);
    card.ordinary.allocate = allocate;
    card.ordinary.release = release;
    card.ordinary.build = build;
    card.ordinary.discard = discard;
    card.ordinary.launch = launch;
    card.extended = card.ordinary;
    device->opencl = &card.ordinary;
    device->extended = device->info.extended_local_memory ? &card.extended : NULL;
    device->findings = json_object();

    struct rig rig = rig_new("%s", line);
    rig.setup.device = device;
    rig.setup.settings.memory = memory;
    return rig;
}

/* By then the job has taken all the memory that it will. */
static enum work_state run_to_first_pass(struct rig *rig)
{
    enum work_state state = WORK_RUNNING;
    while (state != WORK_FAILED && state != WORK_DONE && card.passes == 0)
        state = rig_step(rig);
    return state;
}

static void assert_runs(struct rig *rig, const char *name, uint64_t limit)
{
    assert_ok(run_to_first_pass(rig) != WORK_FAILED, &rig->err);
    if (card.passes == 0 || card.peak > limit)
        fail_msg("M%" PRIu64 " on %s: %u passes, in %" PRIu64 " bytes of %" PRIu64,
                 rig->setup.line.exponent, name, card.passes, card.peak, limit);
    rig_free(rig);
    assert_int_equal(card.held, 0);
}

/* Resident rings with and without a kernel for the routine, and sweeps with and without batches. */
static const struct example {
    const char *card;
    uint64_t exponent, least_mib;
} examples[] = {
    {"H100", 4423, 8},        {"H100", 160001, 16}, {"H100", 1257787, 80},
    {"2080", 110503, 8},      {"Arc", 500009, 32},  {"Radeon VII", 3021377, 200},
    {"least", 20000003, 900},
};

static struct rig rig_of(const struct example *e, uint64_t memory)
{
    char line[WORKLINE_MAX];
    snprintf(line, sizeof line, ASSIGNED "1,2,%" PRIu64 ",-1,20,1000000,3", e->exponent);
    return rig_on(e->card, memory, line);
}

static void a_job_keeps_within_the_setting(void **state)
{
    for (const struct example *e = examples; e < examples + COUNT_OF(examples); e++) {
        for (uint64_t mib = e->least_mib; mib < 4000; mib *= 3) {
            struct rig rig = rig_of(e, mib * MIB);
            assert_runs(&rig, e->card, mib * MIB);
            assert_int_equal(card.refusals, 0);
        }
    }
}

static void a_job_shrinks_to_what_another_program_leaves(void **state)
{
    for (const struct example *e = examples; e < examples + COUNT_OF(examples); e++) {
        for (uint64_t mib = e->least_mib; mib <= 4 * e->least_mib; mib *= 4) {
            struct rig rig = rig_of(e, 0);
            card.free = mib * MIB;
            assert_runs(&rig, e->card, card.free);
            assert_true(mib > e->least_mib || card.refusals > 0);
        }
    }
}

/* Returns the bytes that the error says are needed. */
static uint64_t assert_is_refused(struct rig *rig, const char *stage, const char *obstacle)
{
    assert_int_equal(run_to_first_pass(rig), WORK_FAILED);
    assert_int_equal(rig->err.kind, ERROR_MEMORY);
    const char *need = strstr(rig->err.text, "needs about ");
    assert_ok(need && strstr(rig->err.text, stage) && strstr(rig->err.text, obstacle), &rig->err);
    rig_kill(rig);
    char *unit = NULL;
    const double figure = strtod(need + strlen("needs about "), &unit);
    return (uint64_t)(figure * (double)(unit[1] == 'G' ? 1024 * MIB : MIB));
}

static void a_limit_that_is_far_too_low_is_refused_before_anything_is_taken(void **state)
{
    struct rig rig = rig_on("least", 0, "ECM=1,2,499999993,-1,20,20,1");
    assert_true(assert_is_refused(&rig, "stage 1", "allow 3.7 GiB") > card.free);
    assert_int_equal(card.peak, 0);
    rig_free(&rig);
}

static void the_need_that_a_refusal_names_is_enough(void **state)
{
    for (uint64_t mib = 10; mib < 70; mib += 25) {
        struct rig rig = rig_on("H100", mib * MIB, "ECM=1,2,1257787,-1,20,2001,5");
        const uint64_t need = assert_is_refused(&rig, "stage 2", "`memory` allow");
        assert_true(card.peak < mib * MIB / 4); /* so stage 1 never began */
        rig.setup.settings.memory = need;
        assert_runs(&rig, "H100", need);
    }
}

static void a_card_with_no_room_says_what_is_needed(void **state)
{
    struct rig rig = rig_on("H100", 0, "ECM=1,2,1257787,-1,20,20,5");
    card.free = 20 * MIB;
    assert_true(assert_is_refused(&rig, "stage 1", "has room for only about") > card.free);
    card.free = MIB / 2;
    assert_is_refused(&rig, "stage 1", "out of memory");
    rig_free(&rig);
}

static void a_line_without_b2_gets_stage_1_alone_if_no_more_fits(void **state)
{
    for (int is_by_setting = 0; is_by_setting < 2; is_by_setting++) {
        struct rig rig = rig_on("H100", is_by_setting ? 40 * MIB : 0, "ECM=1,2,1257787,-1,20,0,3");
        card.free = 40 * MIB;
        const struct result result = rig_result(&rig);
        assert_true(result.curves == 3 && result.b1 == 20 && result.b2 == 0 && card.passes == 0);
    }
}

/* Its curves have more than stage 1 by then. */
static void a_stage_2_that_has_begun_waits_for_its_memory(void **state)
{
    struct rig rig = rig_on("H100", 80 * MIB, "ECM=1,2,1257787,-1,20,0,2");
    assert_int_equal(run_to_first_pass(&rig), WORK_RUNNING);
    const double fraction = rig_progress(&rig).fraction;
    rig_stop(&rig);

    card.passes = 0;
    rig.setup.settings.memory = 40 * MIB;
    assert_is_refused(&rig, "stage 2", "allow 40 MiB");
    rig.setup.settings.memory = 0;
    assert_true(rig_progress(&rig).fraction >= fraction);
    const struct result result = rig_result(&rig);
    assert_true(result.curves == 2 && result.b2 > 20);
}

static bool is_in_stage2(struct rig *rig)
{
    return strcmp(rig_progress(rig).stage, "C1S2") == 0;
}

static void run_to_stage2(struct rig *rig)
{
    while (!is_in_stage2(rig))
        assert_int_equal(rig_step(rig), WORK_RUNNING);
}

static void a_refused_timing_is_made_again_for_the_room_that_it_had(void **state)
{
    struct rig rig = rig_on("H100", 0, "ECM=1,2,1257787,-1,20,1000000000000,2");
    run_to_stage2(&rig);
    rig_stop(&rig);

    card.timed_for = 0;
    card.refuses_next_timing = true;
    assert_int_equal(rig_step(&rig), WORK_RUNNING);
    assert_in_range(card.timed_for, 200 * MIB, 1024 * MIB); /* a timing holds 256 MiB */
    rig_free(&rig);
}

static void scratch_that_was_refused_is_not_asked_for_again(void **state)
{
    struct rig rig = rig_on("least", 0, "ECM=1,2,110503,-1,20,10000000000,1");
    run_to_stage2(&rig);
    assert_int_equal(rig_step(&rig), WORK_RUNNING);
    card.free = card.held + 2 * MIB;
    assert_runs(&rig, "least", UINT64_MAX);
    assert_in_range(card.refusals, 1, 20);
}

static void stage_1_outlasts_a_refusal_of_stage_2(void **state)
{
    struct rig rig = rig_on("H100", 0, "ECM=1,2,1257787,-1,20,2001,1");
    card.free = 40 * MIB;
    assert_is_refused(&rig, "stage 2", "has room for only about");
    assert_true(is_in_stage2(&rig));
    card.free = 80 * MIB;
    assert_runs(&rig, "H100", card.free);
}

static void a_later_crop_takes_memory_that_has_come_back(void **state)
{
    for (unsigned hours = 0; hours <= 2; hours += 2) {
        struct rig rig = rig_on("H100", 0, "ECM=1,2,1257787,-1,20,2001,6");
        card.free = 80 * MIB;
        assert_int_equal(run_to_first_pass(&rig), WORK_RUNNING);
        card.free = card.device.info.memory;
        card.seconds_skipped = 3600 * hours;
        assert_int_equal(rig_result(&rig).curves, 6);
        assert_int_equal(card.peak > 80 * MIB, hours > 0);
    }
}

int main(int argc, char **argv)
{
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_job_keeps_within_the_setting),
        cmocka_unit_test(a_job_shrinks_to_what_another_program_leaves),
        cmocka_unit_test(a_limit_that_is_far_too_low_is_refused_before_anything_is_taken),
        cmocka_unit_test(the_need_that_a_refusal_names_is_enough),
        cmocka_unit_test(a_card_with_no_room_says_what_is_needed),
        cmocka_unit_test(a_line_without_b2_gets_stage_1_alone_if_no_more_fits),
        cmocka_unit_test(a_stage_2_that_has_begun_waits_for_its_memory),
        cmocka_unit_test(a_refused_timing_is_made_again_for_the_room_that_it_had),
        cmocka_unit_test(scratch_that_was_refused_is_not_asked_for_again),
        cmocka_unit_test(stage_1_outlasts_a_refusal_of_stage_2),
        cmocka_unit_test(a_later_crop_takes_memory_that_has_come_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
