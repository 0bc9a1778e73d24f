/* PRP, LL and CERT jobs on arithmetic and disks that go wrong. */
#include <errno.h>
#include <limits.h>
#include <stdatomic.h>
#include <string.h>

#include "base/clock.h"
#include "base/store.h"
#include "gpu/checked/guard.h"
#include "gpu/residue/batch.h"
#include "gpu/residue/mersenne.h"
#include "protocol/proof.h"
#include "tests/support/primality.h"

enum harm { FLIP, ZERO, INEXACT };

/* Every operation that writes a residue, and every squaring of several, is one step. */
static struct faults {
    enum harm harm;
    unsigned first, last, every; /* the steps to harm; none if `every` is 0 */
    unsigned steps, harmed;

    /* GMP has no transform, so these tests give it lengths: 100, 200 and so on. */
    uint64_t length, longest;
    enum ring_health health, short_health; /* of the next wait; of every wait at length 100 */
    uint64_t p;
} faults;

struct ring *__real_ring_open(struct device *, uint64_t, const struct ring_options *,
                              struct error *);
int __real_ring_wait(struct ring *, struct error *);
void __real_residue_copy(struct residue *, const struct residue *);
void __real_residue_square(struct residue *, const struct residue *, uint64_t);
void __real_residue_square_minus_bit(struct residue *, const struct residue *, uint64_t);
void __real_residue_multiply(struct residue *, const struct residue *, const struct residue *);
void __real_batch_square(struct batch, struct sum);
void __real_batch_set(struct batch, mpz_t *);
int __real_batch_get(mpz_t *, struct batch, struct error *);

static void harm_value(mpz_t value)
{
    unsigned step = faults.steps++;
    if (!faults.every || step < faults.first || step > faults.last ||
        (step - faults.first) % faults.every)
        return;
    faults.harmed++;
    mpz_combit(value, step * 37 % faults.p);
    mersenne_reduce(value, faults.p);
    if (faults.harm == ZERO)
        mpz_set_ui(value, 0);
    if (faults.harm == INEXACT)
        faults.health = RING_INEXACT;
}

static void harm_register(struct residue *x)
{
    struct error err;
    mpz_t value;
    mpz_init(value);
    __real_batch_get(&value, batch_of(x), &err);
    harm_value(value);
    __real_batch_set(batch_of(x), &value);
    mpz_clear(value);
}

struct ring *__wrap_ring_open(struct device *device, uint64_t p, const struct ring_options *options,
                              struct error *err)
{
    uint64_t length = options->min_length ? (options->min_length + 99) / 100 * 100 : 100;
    if (faults.longest && length > faults.longest) {
        error_set(err, ERROR_MEMORY, "no room");
        return NULL;
    }
    faults.p = p;
    faults.length = length;
    return __real_ring_open(device, p, options, err);
}

static atomic_uint failing_syncs, failing_reads; /* how many of the next will fail */

static bool fails(atomic_uint *left)
{
    if (*left == 0)
        return false;
    --*left;
    errno = EIO;
    return true;
}

/* Thousands of tiny jobs would spend most of their time on the real one. */
int __wrap_fsync(int fd)
{
    return fails(&failing_syncs) ? -1 : 0;
}

char *__real_store_read(int, const char *, size_t, size_t *, struct error *);

char *__wrap_store_read(int dir, const char *name, size_t limit, size_t *size, struct error *err)
{
    if (!fails(&failing_reads))
        return __real_store_read(dir, name, limit, size, err);
    error_sys(err, errno, "read %s", name);
    return NULL;
}

static bool waits_are_skipped;

bool __real_prover_is_waiting(const void *prover);
bool __wrap_prover_is_waiting(const void *prover)
{
    return !waits_are_skipped && __real_prover_is_waiting(prover);
}

uint64_t __wrap_ring_length(const struct ring *ring)
{
    return faults.length;
}

int __wrap_ring_wait(struct ring *ring, struct error *err)
{
    int health = (int)faults.health;
    faults.health = RING_SOUND;
    if (faults.length == 100 && faults.short_health && faults.steps >= faults.first)
        health = (int)faults.short_health;
    return __real_ring_wait(ring, err) < 0 ? -1 : health;
}

void __wrap_residue_copy(struct residue *x, const struct residue *a)
{
    __real_residue_copy(x, a);
    harm_register(x);
}

void __wrap_residue_square(struct residue *x, const struct residue *a, uint64_t n)
{
    assert_true(n > 0);
    for (; n > 0; n--, a = x) {
        __real_residue_square(x, a, 1);
        harm_register(x);
    }
}

void __wrap_residue_square_minus_bit(struct residue *x, const struct residue *a, uint64_t bit)
{
    __real_residue_square_minus_bit(x, a, bit);
    harm_register(x);
}

void __wrap_residue_multiply(struct residue *x, const struct residue *a, const struct residue *b)
{
    __real_residue_multiply(x, a, b);
    harm_register(x);
}

/* On GMP all batches have one member. */
void __wrap_batch_square(struct batch x, struct sum a)
{
    __real_batch_square(x, a);
    harm_register(x.store);
}

void __wrap_batch_set(struct batch x, mpz_t *values)
{
    __real_batch_set(x, values);
    harm_register(x.store);
}

int __wrap_batch_get(mpz_t *values, struct batch x, struct error *err)
{
    int rc = __real_batch_get(values, x, err);
    harm_value(values[0]);
    return rc;
}

static struct rig open_with(const char *line, unsigned proof_power, struct faults injected)
{
    struct rig rig = rig_new("%s", line);
    rig.setup.settings.proof_power = proof_power;
    if (rig.setup.line.type == WORK_CERT) {
        char start[16] = {3};
        store_replace(rig.setup.dir, WORK_CERT_START_FILE, NULL, &(struct iovec){start, 16}, 1,
                      &rig.err);
    }
    faults = injected;
    rig_open(&rig);
    return rig;
}

static struct result run_with(const char *line, unsigned proof_power, struct faults injected)
{
    struct rig rig = open_with(line, proof_power, injected);
    return rig_result(&rig);
}

static struct faults once(enum harm harm, unsigned step)
{
    return (struct faults){harm, step, step, 1};
}

static void assert_same_answer(const struct result *a, const struct result *b)
{
    assert_int_equal(a->is_prime, b->is_prime);
    assert_int_equal(a->res64, b->res64);
    assert_string_equal(a->res2048, b->res2048);
    assert_string_equal(a->sha3_hash, b->sha3_hash);
}

/* Harms each step of a job in turn, and sums the errors that were counted. */
static struct error_counts harm_each_step(const char *line, enum harm harm)
{
    struct result right = run_with(line, 0, (struct faults){0});
    struct error_counts sum = {0};
    for (unsigned step = 0;; step++) {
        struct result result = run_with(line, 0, once(harm, step));
        if (!faults.harmed)
            return sum;
        assert_same_answer(&result, &right);
        assert_in_range(result_error_total(&result.errors), 0, 1);
        sum.gerbicz += result.errors.gerbicz;
        sum.zeroed += result.errors.zeroed;
        sum.roundoff += result.errors.roundoff;
    }
}

static const char *const gerbicz_lines[] = {
    "131",
    "127",
    "PRP=1,2,131,-1,99,0,3,4",
    "PRP=1,2,131,-1,\"263\"",
    "Cert=00000000000000000000000000000001,1,2,127,-1,130",
};

static void gerbicz_catches_a_flipped_bit_anywhere(void **state)
{
    for (size_t i = 0; i < sizeof gerbicz_lines / sizeof *gerbicz_lines; i++)
        assert_true(harm_each_step(gerbicz_lines[i], FLIP).gerbicz > 130);
}

static void a_zeroed_residue_is_caught_anywhere(void **state)
{
    for (size_t i = 0; i < sizeof gerbicz_lines / sizeof *gerbicz_lines; i++)
        assert_true(harm_each_step(gerbicz_lines[i], ZERO).zeroed > 130);
    assert_true(harm_each_step("Test=131", ZERO).zeroed >= 128);
    assert_true(harm_each_step("Test=127", ZERO).zeroed >= 124);
}

static void round_off_is_caught_anywhere(void **state)
{
    assert_true(harm_each_step("131", INEXACT).roundoff > 130);
    assert_true(harm_each_step("Test=131", INEXACT).roundoff >= 128);
}

static void jacobi_catches_half_of_the_flips(void **state)
{
    struct result right = run_with("Test=257", 0, (struct faults){0});
    unsigned caught = 0;
    for (unsigned step = 10; step < 250; step++) {
        struct result result = run_with("Test=257", 0, once(FLIP, step));
        assert_int_equal(result.res64 == right.res64, result.errors.jacobi);
        caught += result.errors.jacobi;
    }
    assert_in_range(caught, 70, 170); /* 120, with a standard deviation of 8 */
}

static void ll_goes_back_past_a_bad_residue_that_a_stop_saved(void **state)
{
    struct result right = run_with("Test=257", 0, (struct faults){0}), result;
    do {
        struct rig rig = open_with("Test=257", 0, once(FLIP, 3)); /* the first squaring */
        rig_run_to(&rig, 1);
        rig_stop(&rig);
        result = rig_result(&rig);
    } while (!result.errors.jacobi && result.res64 != right.res64);
    assert_int_equal(result.errors.jacobi, 1);
    assert_same_answer(&result, &right);
}

static void a_verdict_of_prime_is_computed_twice(void **state)
{
    for (int is_ll = 0; is_ll < 2; is_ll++) {
        run_with(is_ll ? "Test=1277" : "1277", 0, (struct faults){0});
        assert_in_range(faults.steps, 1274, 2 * 1274);
        assert_true(run_with(is_ll ? "Test=1279" : "1279", 0, (struct faults){0}).is_prime);
        assert_true(faults.steps >= 2 * 1276);
    }
}

static void a_fault_in_the_recomputation_does_not_lose_a_prime(void **state)
{
    for (unsigned step = 200; step < 230; step++) {
        struct result result = run_with("Test=127", 0, once(FLIP, step));
        assert_true(result.is_prime);
        assert_true(result_error_total(&result.errors) > 0);
    }
}

static void a_fault_while_proving_never_gives_a_wrong_proof(void **state)
{
    struct result right[3];
    for (unsigned power = 0; power < 3; power++)
        right[power] = run_with("131", power, (struct faults){0});
    unsigned lowered = 0;
    for (enum harm harm = FLIP; harm <= ZERO; harm++)
        for (unsigned step = harm; step < 1000; step += step < 220 ? 1 : 13) {
            struct result result = run_with("131", 2, once(harm, step));
            assert_same_answer(&result, &right[0]);
            assert_string_equal(result.proof_md5, right[result.proof_power].proof_md5);
            lowered += result.proof_power < 2;
        }
    assert_in_range(lowered, 0, 6); /* only by harm to the very read of one of the 3 waypoints */
}

static void checks_come_more_often_on_a_card_that_errs(void **state)
{
    /* No run of the whole test could ever pass. */
    struct faults often = {FLIP, 500, UINT_MAX, 1500};
    struct result result = run_with("2699", 0, often);
    assert_int_equal(result.res64, 0x52500F9A3DD786FC);
    assert_in_range(result.errors.gerbicz, 2, faults.harmed);

    often.harm = ZERO;
    assert_int_equal(run_with("Test=2699", 0, often).res64, 0x0A651C3F695DE632);
}

static void a_broken_card_is_given_up_and_its_errors_are_kept(void **state)
{
    for (int is_ll = 0; is_ll < 2; is_ll++) {
        struct rig rig =
            open_with(is_ll ? "Test=2699" : "2699", 0, (struct faults){ZERO, 100, UINT_MAX, 1});
        enum work_state outcome = WORK_RUNNING;
        while (outcome == WORK_RUNNING)
            outcome = rig_step(&rig);
        assert_int_equal(outcome, WORK_FAILED);
        assert_int_equal(rig.err.kind, ERROR_DEVICE);
        assert_int_equal(faults.length, 200);
        rig_kill(&rig);

        faults = (struct faults){0};
        struct result result = rig_result(&rig);
        assert_int_equal(result.res64, is_ll ? 0x0A651C3F695DE632 : 0x52500F9A3DD786FC);
        assert_int_equal(result_error_total(&result.errors), 5);
        assert_int_equal(result.fft_length, 100);
    }
}

static void a_short_transform_is_left_for_good(void **state)
{
    for (int is_ll = 0; is_ll < 2; is_ll++)
        for (enum ring_health health = RING_STRAINED; health <= RING_INEXACT; health++) {
            struct rig rig = open_with(is_ll ? "Test=9973" : "9973", 0,
                                       (struct faults){.first = 20, .short_health = health});
            while (rig_progress(&rig).fft_length == 100 || rig_progress(&rig).res64_iteration < 9)
                assert_ok(rig_step(&rig) != WORK_FAILED, &rig.err);
            struct result result = rig_finish(&rig);
            /* One round-off, which repeated: GIMPS takes that for a clean run. */
            assert_int_equal(result_error_code(&result.errors),
                             health == RING_INEXACT ? 0x01000100 : 0);
            assert_int_equal(result_error_total(&result.errors), 0);

            faults = (struct faults){0};
            assert_int_equal(rig_progress(&rig).fft_length, 200);
            rig_free(&rig);
            struct result right = run_with(is_ll ? "Test=9973" : "9973", 0, (struct faults){0});
            assert_same_answer(&result, &right);
        }
}

static void a_stored_length_that_names_no_arithmetic_is_of_fp64(void **state)
{
    struct guard guard = {0};
    json_t *fields = json_pack("{si}", "min_length", 9000);
    guard_load(&guard, fields);
    json_decref(fields);
    assert_int_equal(guard.kept.min_length, 9000);
    assert_string_equal(guard.kept.field, "FP64");
}

static void one_round_off_error_keeps_the_transform(void **state)
{
    struct result result = run_with("2699", 0, once(INEXACT, 500));
    assert_int_equal(result.fft_length, 100);
    assert_int_equal(result_error_code(&result.errors), 0x100);
}

static void a_strained_job_with_no_room_to_grow_goes_on(void **state)
{
    struct faults cramped = {.longest = 100, .short_health = RING_STRAINED};
    assert_int_equal(run_with("2699", 3, cramped).res64, 0x52500F9A3DD786FC);
    assert_int_equal(run_with("Test=2699", 0, cramped).res64, 0x0A651C3F695DE632);
}

static void one_failed_write_costs_no_work(void **state)
{
    for (unsigned failures = 1; failures <= 2; failures++) {
        struct rig rig = rig_new("Test=9973");
        rig.setup.settings.checkpoint_seconds = 0;
        faults = (struct faults){0};
        failing_syncs = failures;
        assert_int_equal(rig_step(&rig), WORK_RUNNING);
        assert_int_equal(rig_step(&rig), failures == 1 ? WORK_RUNNING : WORK_FAILED);
        uint64_t reached = rig_progress(&rig).iteration;
        rig_kill(&rig);
        assert_int_equal(rig_progress(&rig).iteration, failures == 1 ? reached : 0);
        rig_free(&rig);
    }
}

static void unreadable_checkpoints_cost_one_generation_at_most(void **state)
{
    for (unsigned failures = 1; failures <= 2; failures++) {
        struct rig rig = open_with("9973", 0, (struct faults){0});
        rig_run_to(&rig, 1);
        uint64_t older = rig_progress(&rig).iteration;
        rig_stop(&rig);
        rig_run_to(&rig, older + 1);
        rig_stop(&rig);

        failing_reads = failures;
        if (failures == 2)
            assert_null(work_open(&rig.setup, &rig.err));
        assert_int_equal(rig_progress(&rig).iteration, older);
        rig_free(&rig);
    }
}

static struct rig at_the_end_of_its_test(unsigned proof_power)
{
    struct rig rig = open_with("2699", proof_power, (struct faults){0});
    rig_run_to(&rig, 2699);
    return rig;
}

static void reads_that_fail_for_a_while_cost_the_proof_nothing(void **state)
{
    const struct result right = run_with("2699", 4, (struct faults){0});
    for (unsigned steps = 0; steps < 7; steps += 2) {
        struct rig rig = at_the_end_of_its_test(4);
        for (unsigned i = 0; i < steps; i++)
            assert_int_equal(rig_step(&rig), WORK_RUNNING);
        failing_reads = 5;
        assert_string_equal(rig_result(&rig).proof_md5, right.proof_md5);
        assert_int_equal(failing_reads, 0);
    }
}

static void a_disk_that_stays_unreadable_fails_the_job_and_loses_nothing(void **state)
{
    const struct result right = run_with("2699", 4, (struct faults){0});
    struct rig rig = at_the_end_of_its_test(4);
    failing_reads = UINT_MAX;
    waits_are_skipped = true;
    while (rig_step(&rig) != WORK_FAILED)
        continue;
    waits_are_skipped = false;
    assert_int_equal(rig.err.code, EIO);

    /* The verdict does not wait for the proof. */
    struct work_finding findings[WORK_MAX_RESULTS];
    assert_int_equal(work_findings(rig.job, findings), 1);
    assert_false(findings[0].is_final);
    assert_same_answer(&findings[0].result, &right);
    rig_kill(&rig);
    failing_reads = 0;
    assert_string_equal(rig_result(&rig).proof_md5, right.proof_md5);
}

static void an_audit_takes_no_failed_read_for_damage(void **state)
{
    struct rig rig = rig_new("2699");
    rig.setup.settings = (struct work_settings){.proof_power = 6};
    faults = (struct faults){0};
    rig_open(&rig);
    failing_reads = 32;
    while (failing_reads > 0) {
        assert_ok(rig_step(&rig) == WORK_RUNNING, &rig.err);
        clock_sleep(0.01);
    }
    assert_int_equal(rig_result(&rig).proof_power, 6);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(gerbicz_catches_a_flipped_bit_anywhere),
        cmocka_unit_test(a_zeroed_residue_is_caught_anywhere),
        cmocka_unit_test(round_off_is_caught_anywhere),
        cmocka_unit_test(jacobi_catches_half_of_the_flips),
        cmocka_unit_test(ll_goes_back_past_a_bad_residue_that_a_stop_saved),
        cmocka_unit_test(a_verdict_of_prime_is_computed_twice),
        cmocka_unit_test(a_fault_in_the_recomputation_does_not_lose_a_prime),
        cmocka_unit_test(a_fault_while_proving_never_gives_a_wrong_proof),
        cmocka_unit_test(checks_come_more_often_on_a_card_that_errs),
        cmocka_unit_test(a_broken_card_is_given_up_and_its_errors_are_kept),
        cmocka_unit_test(a_short_transform_is_left_for_good),
        cmocka_unit_test(a_stored_length_that_names_no_arithmetic_is_of_fp64),
        cmocka_unit_test(one_round_off_error_keeps_the_transform),
        cmocka_unit_test(a_strained_job_with_no_room_to_grow_goes_on),
        cmocka_unit_test(one_failed_write_costs_no_work),
        cmocka_unit_test(unreadable_checkpoints_cost_one_generation_at_most),
        cmocka_unit_test(reads_that_fail_for_a_while_cost_the_proof_nothing),
        cmocka_unit_test(a_disk_that_stays_unreadable_fails_the_job_and_loses_nothing),
        cmocka_unit_test(an_audit_takes_no_failed_read_for_damage),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
