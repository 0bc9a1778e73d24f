/* Runs each kernel of one shape or one TF tester, just enough to get a known answer, as a simulator
 * is a thousand times slower than a CPU. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "gpu/ecm/edwards.h"
#include "gpu/residue/backend.h"
#include "gpu/residue/rehearsal.h"
#include "gpu/residue/resident/design.h"
#include "gpu/tf/selftest.h"
#include "tests/support/support.h"

/* Oclgrind's compiler cannot build two programs at once. */
__typeof__(clBuildProgram) __real_clBuildProgram, __wrap_clBuildProgram;
cl_int __wrap_clBuildProgram(cl_program program, cl_uint count, const cl_device_id *devices,
                             const char *options, void (*notify)(cl_program, void *), void *data)
{
    static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&turn);
    const cl_int status = __real_clBuildProgram(program, count, devices, options, notify, data);
    pthread_mutex_unlock(&turn);
    return status;
}

/* Opening a ring already tries the sweeps in each of their modes. This adds a sum of products. */
static int sum_products(struct ring *ring, struct error *err)
{
    struct residue *x = residue_new(ring, err);
    struct multiplicand *three = multiplicand_new(ring, err);
    if (!x || !three)
        return -1;
    residue_set_ui(x, 3);
    multiplicand_set(three, x);
    const struct batch m = batch_of_multiplicand(three);
    const struct sequence terms = sequence_of(batch_spaced(m, 0, 6, 0));
    convolve(&(struct convolution){terms, terms, sequence_of(m), .first = 5});
    batch_restore(batch_of(x), m);

    mpz_t answer;
    mpz_init(answer);
    int rc = residue_get(answer, x, err);
    if (rc == 0 && (ring_wait(ring, err) != RING_SOUND || mpz_cmp_ui(answer, 54) != 0))
        rc = error_set(err, ERROR_DEVICE, "a sum of six times 3 * 3 came out wrong");
    mpz_clear(answer);
    return rc;
}

static int run_shape(const char *shape, uint64_t exponent, struct error *err)
{
    const struct ring_options options = {.shape = shape, .terms = 2, .guarded = true};
    struct ring *ring = ring_open(test_device(), exponent, &options, err);
    if (!ring)
        return -1;
    int rc = 0;
    if (strcmp(ring_shape(ring), shape) != 0)
        rc = error_set(err, ERROR_DEVICE, "%s was taken instead", ring_shape(ring));
    else
        rc = sum_products(ring, err);
    ring_close(ring);
    return rc;
}

/* Opening a resident ring tries its plain kernels. This adds a routine's. */
static int run_design(const char *design, uint64_t exponent, struct error *err)
{
    const struct ring_options options = {
        .shape = design, .terms = script_terms(edwards_script(false)), .batch = 100};
    struct ring *ring = ring_open(test_device(), exponent, &options, err);
    if (!ring)
        return -1;
    struct routine *routine = NULL;
    if (strcmp(ring_shape(ring), design) != 0)
        error_set(err, ERROR_DEVICE, "%s was taken instead", ring_describe(ring));
    else
        routine = ring->backend->open_routine(ring, edwards_script(false), err);
    const int rc = routine ? rehearse(routine, ring, edwards_script(false), err) : -1;
    routine_close(routine);
    ring_close(ring);
    return rc;
}

/* The smallest tiles, and a sieve deep enough for them to have large primes too. */
static int run_tester(const struct tf_tester *tester, unsigned candidates, struct error *err)
{
    struct device *device = test_device();
    device->info.local_memory = 2 << 10;
    const struct tf_method method = {tester, .sieve_bits = 15, .lot_tiles = 2};
    struct tf_search *search = tf_search_new(device, device->info.memory);
    const int rc = tf_find_known(search, &method, 37582157, wide_from_text("10221415401914048177"),
                                 (uint64_t)candidates * TF_CLASSES / 2, err);
    tf_search_free(search);
    return rc;
}

static int run(const char *name, unsigned long number, struct error *err)
{
    for (size_t i = 0; i < TF_TESTERS; i++)
        if (strcmp(name, tf_testers[i].name) == 0)
            return run_tester(&tf_testers[i], (unsigned)number, err);
    if (design_parse(name, &(struct design){0}))
        return run_design(name, number, err);
    return run_shape(name, number, err);
}

int main(int argc, char **argv)
{
    if (argc != 3) {
        fputs("usage: small_case SHAPE EXPONENT\n       small_case TESTER CANDIDATES\n", stderr);
        return 2;
    }
    struct error err;
    if (run(argv[1], strtoul(argv[2], NULL, 10), &err) == 0)
        return 0;
    fprintf(stderr, "small_case: %s\n", err.text);
    return 1;
}
