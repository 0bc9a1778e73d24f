#include "gpu/tf/choose.h"

#include <math.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/memory.h"
#include "gpu/device/tuning.h"

enum {
    PLAIN_TILES_PER_UNIT = 4,
    SHORT_RANGE_PER_UNIT = 1 << 23, /* candidates: about 10 ms of a GPU */
    TIMING_EXPONENT = 136279841,
    TIMING_BITS = 77,
};

/* Long enough to keep the device full while the host sleeps, and far from any driver's watchdog. */
static const double launch_seconds = 0.0125;
static const double timing_seconds = 0.12;

/* A build takes a second, and gains about 8%. */
static const double specialise_seconds = 30;

static const unsigned sieve_depths[] = {TF_LOCAL_SIEVE_BITS, 21, 24, 26};

struct timing {
    struct tf_method method;
    double speed; /* candidates a second, before the sieve */
};

struct tf_method tf_plain_method(const struct device_info *device, const struct tf_tester *tester)
{
    return (struct tf_method){tester, .sieve_bits = TF_LOCAL_SIEVE_BITS,
                              .batch_tiles = PLAIN_TILES_PER_UNIT * device->compute_units};
}

static int measure(struct tf_search *search, struct timing *timing, struct error *err)
{
    struct tf_range range =
        tf_level(TIMING_EXPONENT, MAX(TIMING_BITS, timing->method.tester->min_bits));
    if (tf_search_begin(search, &range, (struct tf_place){0}, &timing->method, err) < 0)
        return -1;

    /* Launches overlap in pairs, so time whole pairs, after the first. */
    double began = 0, candidates = 0;
    for (unsigned done = 0; done < 4 || done % 2 || clock_seconds() < began + timing_seconds;) {
        struct tf_step step;
        if (tf_search_step(search, &step, err) < 0)
            return -1;
        if (++done <= 2)
            began = clock_seconds();
        else
            candidates += (double)step.candidates;
    }
    timing->speed = candidates / (clock_seconds() - began);
    return 0;
}

/* Sizes the launches, and then tries deeper sieves. None goes deeper than a launch is long. */
static int tune(struct device *device, struct tf_search *search, struct timing *best,
                struct error *err)
{
    struct timing trial = {best->method};
    if (measure(search, &trial, err) < 0)
        return -1;
    const unsigned tile_bits = tf_tile_bits(&device->info);
    const double launch_size = fmin(trial.speed * launch_seconds, 0x1p31);
    trial.method.batch_tiles = MAX(trial.method.batch_tiles, (unsigned)(launch_size / tile_bits));

    best->speed = 0;
    for (size_t i = 0; i < COUNT_OF(sieve_depths) && trial.speed > 0.9 * best->speed; i++) {
        trial.method.sieve_bits = sieve_depths[i];
        if (i > 0 && 1u << sieve_depths[i] > (uint64_t)trial.method.batch_tiles * tile_bits)
            break;
        if (measure(search, &trial, err) < 0)
            return -1;
        log_debug("%s, sieved to 2^%u: %.3g candidates a second", trial.method.tester->name,
                  sieve_depths[i], trial.speed);
        if (trial.speed > best->speed)
            *best = trial;
    }
    return 0;
}

static int time_tester(struct device *device, struct tf_search *search,
                       const struct tf_tester *tester, struct timing *timing, struct error *err)
{
    static const char format[] = "{si si sf}";
    struct tf_method *method = &timing->method;
    *method = tf_plain_method(&device->info, tester);
    json_t *finding = tuning_recall(device, tester->sources, tester->name);
    int rc = json_unpack(finding, format, "sieve_bits", &method->sieve_bits, "batch_tiles",
                         &method->batch_tiles, "speed", &timing->speed);
    if (rc < 0 && (rc = tune(device, search, timing, err)) == 0) {
        json_decref(finding);
        finding = json_pack(format, "sieve_bits", method->sieve_bits, "batch_tiles",
                            method->batch_tiles, "speed", timing->speed);
        tuning_remember(device, tester->sources, tester->name, finding);
    }
    json_decref(finding);
    return rc;
}

static const struct tf_tester *first_tester(const struct device_info *device,
                                            const struct tf_range *range,
                                            enum transform_choice arithmetic)
{
    const struct tf_tester *first = NULL;
    for (const struct tf_tester *tester = tf_testers; tester < tf_testers + TF_TESTERS; tester++) {
        if (!tf_tester_serves(tester, device, range))
            continue;
        if (tester->arithmetic == arithmetic)
            return tester;
        first = first ? first : tester;
    }
    return first;
}

int tf_choose(struct device *device, struct tf_search *search, const struct tf_range *range,
              struct tf_place from, enum transform_choice arithmetic, struct tf_method *method,
              struct error *err)
{
    const struct tf_tester *first = first_tester(&device->info, range, arithmetic);
    const double candidates = tf_remaining(range, from);
    *method = tf_plain_method(&device->info, first);
    if (candidates < (double)SHORT_RANGE_PER_UNIT * device->info.compute_units)
        return 0;

    double best = 0;
    for (const struct tf_tester *tester = first; tester < tf_testers + TF_TESTERS; tester++) {
        if (!tf_tester_serves(tester, &device->info, range) ||
            (arithmetic != TRANSFORM_AUTO && tester->arithmetic != first->arithmetic))
            continue;
        struct timing timing;
        if (time_tester(device, search, tester, &timing, err) < 0)
            return -1;
        if (timing.speed > best) {
            best = timing.speed;
            *method = timing.method;
        }
    }
    method->specialised = device->info.is_gpu && candidates > specialise_seconds * best;
    return 0;
}
