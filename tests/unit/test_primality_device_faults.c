/* PRP and LL jobs on the transform kernels, with faults in the device's memory. */
#include "gpu/residue/transform/sweeps.h"
#include "tests/support/primality.h"

enum { EXPONENT = 20011, SQUARINGS = 300 };

enum harm { FLIP, ZERO };

static struct faults {
    enum harm harm;
    unsigned every, left; /* harms each product whose number is a multiple, so many times */
    unsigned products;
    uint64_t short_length; /* every wait on it reports this round-off */
    float round_off;
    unsigned calls_to_failure; /* of those that allocate or launch; 0 for no failure */
} faults;

static int live_buffers;

static bool call_fails(void)
{
    return faults.calls_to_failure && --faults.calls_to_failure == 0;
}

__typeof__(clCreateBuffer) __real_clCreateBuffer;
__typeof__(clReleaseMemObject) __real_clReleaseMemObject;
__typeof__(clEnqueueNDRangeKernel) __real_clEnqueueNDRangeKernel;

cl_mem __wrap_clCreateBuffer(cl_context context, cl_mem_flags flags, size_t size, void *host,
                             cl_int *status)
{
    *status = CL_MEM_OBJECT_ALLOCATION_FAILURE;
    if (call_fails())
        return NULL;
    live_buffers++;
    return __real_clCreateBuffer(context, flags, size, host, status);
}

cl_int __wrap_clReleaseMemObject(cl_mem buffer)
{
    live_buffers--;
    return __real_clReleaseMemObject(buffer);
}

cl_int __wrap_clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                                     const size_t *offset, const size_t *all, const size_t *group,
                                     cl_uint count, const cl_event *after, cl_event *event)
{
    return call_fails() ? CL_OUT_OF_RESOURCES
                        : __real_clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, all,
                                                        group, count, after, event);
}

static void harm_buffer(cl_mem x, size_t size)
{
    cl_command_queue queue = test_device()->queue;
    uint64_t *words = clEnqueueMapBuffer(queue, x, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0, size, 0,
                                         NULL, NULL, NULL);
    assert_non_null(words);
    words[0] ^= UINT64_C(1) << 50;
    for (size_t i = 0; faults.harm == ZERO && i < size / sizeof *words; i++)
        words[i] = 0;
    assert_int_equal(clEnqueueUnmapMemObject(queue, x, words, 0, NULL, NULL), CL_SUCCESS);
}

int __real_sweeps_carry(struct sweeps *, struct batch, bool, struct epilogue, struct error *);
int __real_sweeps_wait(struct sweeps *, float *, struct error *);

int __wrap_sweeps_carry(struct sweeps *sweeps, struct batch x, bool watched, struct epilogue then,
                        struct error *err)
{
    int rc = __real_sweeps_carry(sweeps, x, watched, then, err);
    if (faults.left && ++faults.products % faults.every == 0) {
        faults.left--;
        harm_buffer((cl_mem)x.store->buffer, sweeps_register_size(sweeps_shape(sweeps)));
    }
    return rc;
}

int __wrap_sweeps_wait(struct sweeps *sweeps, float *round_off, struct error *err)
{
    int rc = __real_sweeps_wait(sweeps, round_off, err);
    if (shape_length(sweeps_shape(sweeps)) == faults.short_length)
        *round_off = faults.round_off;
    return rc;
}

static void open_on_device(struct rig *rig, enum transform_choice transform)
{
    faults = (struct faults){0};
    rig->setup.device = test_device();
    rig->setup.settings.transform = transform;
    const struct work_progress progress = rig_progress(rig);
    assert_true(runs_on(&progress, transform));
}

static uint64_t right_res64(bool is_ll, uint64_t squarings)
{
    mpz_t value;
    mpz_init(value);
    (is_ll ? reference_s : reference_x)(value, EXPONENT, squarings);
    const uint64_t res64 = mpz_get_ui(value);
    mpz_clear(value);
    return res64;
}

static void assert_caught(bool is_ll, enum transform_choice transform, enum harm harm,
                          unsigned product)
{
    struct rig rig = rig_new_benchmark(is_ll ? "Test" : "PRP", EXPONENT, SQUARINGS);
    open_on_device(&rig, transform);
    faults = (struct faults){harm, product, 1};
    const struct work_progress progress = rig_finish_benchmark(&rig);
    assert_int_equal(faults.left, 0);
    assert_int_equal(progress.res64, right_res64(is_ll, SQUARINGS));
    assert_int_equal(result_error_total(&progress.errors), 1);
}

/* The products past SQUARINGS are those of PRP's last block and of its check. In LL it is the
 * watched step after a flip that sees it. */
static void a_flipped_bit_or_a_zeroed_register_is_caught(void **state)
{
    for (enum transform_choice transform = TRANSFORM_FP64; transform <= TRANSFORM_INTEGER;
         transform++) {
        for (enum harm harm = FLIP; harm <= ZERO; harm++) {
            for (unsigned product = 60; product <= SQUARINGS + 15;
                 product += product < SQUARINGS ? 80 : 5)
                assert_caught(false, transform, harm, product);
            assert_caught(true, transform, harm, 60);
            assert_caught(true, transform, harm, harm == ZERO ? SQUARINGS : SQUARINGS - 1);
        }
    }
}

static void whole_tests_come_through_faults_and_a_stop(void **state)
{
    for (int is_ll = 0; is_ll < 2; is_ll++) {
        struct rig rig = rig_new(is_ll ? "Test=21649" : "21649");
        rig.setup.settings.checkpoint_seconds = 0.1;
        open_on_device(&rig, TRANSFORM_FP64);
        faults = (struct faults){FLIP, 3000, 2};
        while (faults.left)
            assert_ok(rig_step(&rig) == WORK_RUNNING, &rig.err);
        rig_stop(&rig);
        const struct result result = rig_result(&rig);
        assert_int_equal(result.res64, is_ll ? 0xA762B28A95EA7FCB : 0x4FD309110A979B61);
        /* One check may catch both, and two round-offs at one place pass for one that repeated. */
        assert_in_range(result_error_total(&result.errors) + result.errors.repeated, 1, 2);
    }
}

static void round_off_moves_a_job_to_a_longer_transform(void **state)
{
    for (int is_ll = 0; is_ll < 2; is_ll++)
        for (unsigned inexact = 0; inexact < 2; inexact++) {
            struct rig rig = rig_new_benchmark(is_ll ? "Test" : "PRP", EXPONENT, SQUARINGS);
            open_on_device(&rig, TRANSFORM_FP64);
            rig_run_to(&rig, 1);
            faults.short_length = rig_progress(&rig).fft_length;
            faults.round_off = inexact ? 0.47f : 0.42f;
            const struct work_progress progress = rig_finish_benchmark(&rig);
            assert_int_equal(progress.res64, right_res64(is_ll, SQUARINGS));
            assert_true(progress.fft_length > faults.short_length);
            assert_int_equal(progress.errors.roundoff, inexact);
            assert_int_equal(progress.errors.repeated, inexact);
        }
}

static uint64_t length_on(struct rig *rig, enum transform_choice transform)
{
    open_on_device(rig, transform);
    const uint64_t length = rig_progress(rig).fft_length;
    rig_kill(rig);
    return length;
}

/* A word of one arithmetic holds more bits than one of another. */
static void a_longer_transform_is_kept_only_in_its_own_arithmetic(void **state)
{
    struct rig rig = rig_new("%d", EXPONENT);
    const uint64_t usual = length_on(&rig, TRANSFORM_INTEGER);
    open_on_device(&rig, TRANSFORM_FP64);
    faults.short_length = rig_progress(&rig).fft_length;
    faults.round_off = 0.42f;
    assert_ok(rig_step(&rig) == WORK_RUNNING, &rig.err);
    const uint64_t longer = rig_progress(&rig).fft_length;
    assert_true(longer > faults.short_length && longer > usual);
    rig_stop(&rig);

    assert_int_equal(length_on(&rig, TRANSFORM_INTEGER), usual);
    assert_int_equal(length_on(&rig, TRANSFORM_FP64), longer);
    rig_free(&rig);
}

/* Each job opens one ring, moves to a longer one, and closes that. */
static void any_call_may_fail_and_no_buffer_leaks(void **state)
{
    const uint64_t squarings = 3;
    for (int is_ll = 0; is_ll < 2; is_ll++) {
        unsigned call = 0, failed = 0;
        do {
            struct rig rig = rig_new_benchmark(is_ll ? "Test" : "PRP", EXPONENT, squarings);
            rig.setup.device = test_device();
            faults = (struct faults){
                .short_length = 1024, .round_off = 0.42f, .calls_to_failure = ++call};
            rig.job = work_open(&rig.setup, &rig.err);
            enum work_state outcome = rig.job ? WORK_RUNNING : WORK_FAILED;
            while (outcome == WORK_RUNNING)
                outcome = rig_step(&rig);
            const uint64_t res64 = rig.job ? rig_progress(&rig).res64 : 0;
            if (outcome == WORK_DONE)
                assert_int_equal(res64, right_res64(is_ll, squarings));
            failed += outcome == WORK_FAILED;
            rig_kill(&rig);
            assert_int_equal(live_buffers, 0);
        } while (faults.calls_to_failure == 0);
        assert_in_range(failed, 20, call - 1);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_flipped_bit_or_a_zeroed_register_is_caught),
        cmocka_unit_test(whole_tests_come_through_faults_and_a_stop),
        cmocka_unit_test(round_off_moves_a_job_to_a_longer_transform),
        cmocka_unit_test(a_longer_transform_is_kept_only_in_its_own_arithmetic),
        cmocka_unit_test(any_call_may_fail_and_no_buffer_leaks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
