/* Finds how many tests at once finish the most work, by timing convoys of several sizes. */
#include "gpu/residue/convoy.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/log.h"
#include "base/memory.h"
#include "gpu/device/tuning.h"
#include "gpu/residue/transform/depot.h"
#include "gpu/residue/transform/timing.h"
#include "gpu/residue/transform/tuner.h"

/* Company has to gain this much, as each test then takes longer and more are held. */
static const double WORTHWHILE_RATIO = 0.985;

/* Exponents that have the same shortest length in every field get the same shape. */
static void find_range(struct convoy_advice *advice, const struct device_info *device,
                       uint64_t exponent, enum transform_choice choice)
{
    advice->least_exponent = MIN_DEVICE_EXPONENT;
    advice->most_exponent = RING_MAX_EXPONENT;
    for (size_t i = 0; i < FIELDS; i++) {
        if (!field_is_allowed(fields[i], device, choice))
            continue;
        for (uint64_t length = 0; (length = ladder_next(fields[i], length));) {
            const uint64_t most = ladder_range(fields[i], length).most;
            if (most < exponent)
                advice->least_exponent = MAX(advice->least_exponent, most + 1);
            else
                advice->most_exponent = MIN(advice->most_exponent, most);
        }
    }
}

/* The shape that a ring would start with. */
static int find_shape(struct shape *shape, struct device *device, uint64_t exponent,
                      struct ring_options options, bool in_convoy, struct error *err)
{
    options.in_convoy = in_convoy;
    options.tune = TUNE_NEVER;
    struct tuner *tuner = tuner_new(device, exponent, &options);
    struct sweeps *sweeps = tuner_start(tuner, err);
    const int rc = sweeps ? 0 : -1;
    if (sweeps)
        *shape = *sweeps_shape(sweeps);
    sweeps_close(sweeps);
    tuner_free(tuner);
    return rc;
}

/* Some tests of a convoy are always between two journeys, so the largest size that is not clearly
 * slower wins. */
static int time_sizes(struct convoy_advice *advice, struct device *device,
                      const struct shape *alone, const struct shape *shape, uint64_t exponent,
                      struct error *err)
{
    advice->seconds = timing_of_squaring(device, alone, exponent, err);
    if (advice->seconds < 0)
        return -1;
    double to_beat = WORTHWHILE_RATIO * advice->seconds;
    const size_t seats = depot_seats(&device->info, shape);
    for (size_t quarters = 2, last = 1; quarters <= 4; quarters++) {
        const size_t tests = MAX(2, seats * quarters / 4);
        if (tests == last)
            continue;
        last = tests;
        const double seconds = timing_of_convoy(device, shape, tests, exponent, err);
        if (seconds < 0)
            return -1;
        log_debug("M%" PRIu64 " squares in %.2f us among %zu", exponent, seconds * 1e6, tests);
        if (seconds < to_beat) {
            advice->tests = (unsigned)tests;
            advice->seconds = seconds;
            to_beat = fmin(to_beat, seconds / WORTHWHILE_RATIO);
        }
    }
    return 0;
}

static int measure(struct convoy_advice *advice, struct device *device, const struct shape *shape,
                   uint64_t exponent, const struct ring_options *options, struct error *err)
{
    struct shape alone, convoy = *shape;
    convoy.is_convoy = true;
    convoy.members = CONVOY_MAX_SEATS;
    if (find_shape(&alone, device, exponent, *options, false, err) < 0 ||
        kernels_prepare(device, &convoy, err) < 0)
        return -1;
    depot_halt(device);
    const int rc = time_sizes(advice, device, &alone, shape, exponent, err);
    depot_resume(device);
    return rc;
}

static bool recall(struct convoy_advice *advice, struct device *device, const char *topic)
{
    json_t *finding = tuning_recall(device, kernel_sources, topic);
    int tests = 0;
    double seconds = 0;
    const bool found = finding && json_unpack(finding, "[iF]", &tests, &seconds) == 0 &&
                       tests >= 1 && tests <= CONVOY_MAX_SEATS;
    json_decref(finding);
    if (found) {
        advice->tests = (unsigned)tests;
        advice->seconds = seconds;
    }
    return found;
}

int convoy_advise(struct convoy_advice *advice, struct device *device, uint64_t exponent,
                  const struct ring_options *options, struct error *err)
{
    *advice = (struct convoy_advice){
        .least_exponent = 2, .most_exponent = MIN_DEVICE_EXPONENT - 1, .tests = 1};
    if (exponent < MIN_DEVICE_EXPONENT)
        return 0;
    find_range(advice, &device->info, exponent, options->transform);
    struct shape shape;
    if (find_shape(&shape, device, exponent, *options, true, err) < 0)
        return -1;
    advice->register_size = sweeps_register_size(&shape);
    if (shape.outer > 1)
        return 0;
    advice->length = shape_length(&shape);

    char *topic = memory_printf("tests at once in %s", shape_name(&shape).text);
    int rc = 0;
    if (!recall(advice, device, topic)) {
        rc = measure(advice, device, &shape, exponent, options, err);
        json_t *finding = json_pack("[if]", (int)advice->tests, advice->seconds);
        if (rc == 0)
            tuning_remember(device, kernel_sources, topic, finding);
        json_decref(finding);
    }
    free(topic);
    return rc;
}
