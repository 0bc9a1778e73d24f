#include "gpu/residue/transform/stress.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/memory.h"
#include "gpu/device/tuning.h"
#include "gpu/residue/transform/exercise.h"

static const double STRESS_SECONDS = 1;
enum { SQUARINGS = 500 }; /* in a run */

/* to = from^(2^SQUARINGS). */
static int run(struct sweeps *sweeps, struct batch x, mpz_t *to, mpz_t *from, bool apart,
               struct error *err)
{
    sweeps_hold_apart(sweeps, apart);
    if (sweeps_import(sweeps, x, from, err) < 0)
        return -1;
    if (exercise_square(sweeps, x, SQUARINGS, err) < 0)
        return -1;
    return sweeps_export(sweeps, to, x, err);
}

static int compare_runs(struct sweeps *sweeps, struct batch x, uint64_t exponent, struct error *err)
{
    mpz_t start, apart, overlapped;
    mpz_inits(start, apart, overlapped, NULL);
    exercise_number(start, exponent);
    const double end = clock_seconds() + STRESS_SECONDS;
    int rc = 0;
    do {
        if (run(sweeps, x, &apart, &start, true, err) < 0 ||
            run(sweeps, x, &overlapped, &start, false, err) < 0)
            rc = -1;
        else if (mpz_cmp(apart, overlapped) != 0)
            rc = error_set(err, ERROR_DEVICE, "overlapping sweeps change the answer");
        mpz_swap(start, apart);
    } while (rc == 0 && clock_seconds() < end);
    mpz_clears(start, apart, overlapped, NULL);
    return rc;
}

static int try_card(struct sweeps *sweeps, uint64_t exponent, struct error *err)
{
    struct batch x;
    if (sweeps_new_batch(sweeps, &x, 1, err) < 0)
        return -1;
    const int rc = compare_runs(sweeps, x, exponent, err);
    sweeps_free_batch(sweeps, x);
    if (rc < 0)
        return -1;
    return sweeps_wait(sweeps, &(float){0}, err);
}

int stress_stamps(struct device *device, struct sweeps *sweeps, uint64_t exponent,
                  struct error *err)
{
    char *topic = memory_printf("stamps on %s %s", device->info.uuid, device->info.pci);
    json_t *passed = tuning_recall(device, kernel_sources, topic);
    int rc = 0;
    if (!passed) {
        rc = try_card(sweeps, exponent, err);
        /* A failure is kept too, or a card that fails only at times would pass in the end. */
        if (rc == 0 || err->kind != ERROR_MEMORY)
            tuning_remember(device, kernel_sources, topic, json_boolean(rc == 0));
    } else if (json_is_false(passed)) {
        rc = error_set(err, ERROR_DEVICE, "this card has failed the stress test of stamps");
    }
    json_decref(passed);
    free(topic);
    return rc;
}
