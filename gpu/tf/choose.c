#include "gpu/tf/choose.h"

#include <math.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/memory.h"
#include "gpu/device/tuning.h"
#include "gpu/tf/build.h"

enum {
    PLAIN_SIEVE_BITS = 18,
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

/* Far enough apart for a short timing to rank them. */
static const unsigned sieve_depths[] = {PLAIN_SIEVE_BITS, 21, 24, 26};

struct timing {
    struct tf_method method;
    double speed; /* candidates a second, before the sieve */
};

struct tf_method tf_plain_method(const struct device_info *device, const struct tf_tester *tester)
{
    return (struct tf_method){tester, .sieve_bits = PLAIN_SIEVE_BITS,
                              .lot_tiles = PLAIN_TILES_PER_UNIT * device->compute_units};
}

/* Launches overlap in pairs, so they are timed in pairs. Adds the candidates that they covered. */
static int run_pair(struct tf_search *search, double *candidates, struct error *err)
{
    for (int i = 0; i < SIDE_QUEUES; i++) {
        struct tf_outcome outcome;
        if (tf_search_next(search, &outcome, err) < 0)
            return -1;
        *candidates += (double)outcome.candidates;
    }
    return 0;
}

static int measure(struct tf_search *search, struct timing *timing, struct error *err)
{
    const unsigned bits = MAX(TIMING_BITS, timing->method.tester->min_bits);
    const struct tf_range range = tf_level(TIMING_EXPONENT, bits);
    if (tf_search_begin(search, &range, (struct tf_cursor){0}, &timing->method, err) < 0)
        return -1;
    double untimed = 0, candidates = 0;
    if (run_pair(search, &untimed, err) < 0)
        return -1;

    const double began = clock_seconds();
    do {
        if (run_pair(search, &candidates, err) < 0)
            return -1;
    } while (clock_seconds() < began + timing_seconds);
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
    trial.method.lot_tiles = MAX(trial.method.lot_tiles, (unsigned)(launch_size / tile_bits));

    best->speed = 0;
    for (size_t i = 0; i < COUNT_OF(sieve_depths) && trial.speed > 0.9 * best->speed; i++) {
        trial.method.sieve_bits = sieve_depths[i];
        if (i > 0 && 1u << sieve_depths[i] > (uint64_t)trial.method.lot_tiles * tile_bits)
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
    json_t *kept = tuning_recall(device, tester->sources, tester->name);
    const bool is_known = json_unpack(kept, format, "sieve_bits", &method->sieve_bits, "lot_tiles",
                                      &method->lot_tiles, "speed", &timing->speed) == 0;
    json_decref(kept);
    if (is_known)
        return 0;

    if (tune(device, search, timing, err) < 0)
        return -1;
    kept = json_pack(format, "sieve_bits", method->sieve_bits, "lot_tiles", method->lot_tiles,
                     "speed", timing->speed);
    tuning_remember(device, tester->sources, tester->name, kept);
    json_decref(kept);
    return 0;
}

struct shortlist {
    const struct tf_tester *testers[TF_TESTERS];
    size_t count;
};

/* The testers of the arithmetic that serve the request, but for `excluded`. */
static struct shortlist list_testers(const struct device_info *device, const struct tf_range *range,
                                     enum transform_choice arithmetic,
                                     const struct tf_tester *excluded)
{
    struct shortlist list = {0};
    for (const struct tf_tester *tester = tf_testers; tester < tf_testers + TF_TESTERS; tester++) {
        const bool is_allowed = arithmetic == TRANSFORM_AUTO || tester->arithmetic == arithmetic;
        if (is_allowed && tester != excluded && tf_tester_serves(tester, device, range))
            list.testers[list.count++] = tester;
    }
    return list;
}

/* It is never empty, as the integer testers serve every range between them. */
static struct shortlist shortlist_for(const struct device_info *device,
                                      const struct tf_request *request)
{
    const struct tf_range *range = &request->range;
    enum transform_choice arithmetic = request->arithmetic;
    if (list_testers(device, range, arithmetic, NULL).count == 0)
        arithmetic = TRANSFORM_INTEGER;
    const struct shortlist trusted = list_testers(device, range, arithmetic, request->suspect);
    if (trusted.count > 0)
        return trusted;
    return list_testers(device, range, arithmetic, NULL);
}

static int find_quickest(struct device *device, struct tf_search *search, struct shortlist list,
                         struct timing *best, struct error *err)
{
    for (size_t i = 0; i < list.count; i++) {
        struct timing timing;
        if (time_tester(device, search, list.testers[i], &timing, err) < 0) {
            if (err->kind != ERROR_DEVICE)
                return -1;
            log_warning("trial factoring passes over its %s tester: %s", list.testers[i]->name,
                        err->text);
        } else if (timing.speed > best->speed) {
            *best = timing;
        }
    }
    return best->method.tester ? 0 : -1;
}

int tf_choose(struct device *device, struct tf_search *search, const struct tf_request *request,
              struct tf_method *method, struct error *err)
{
    const struct shortlist list = shortlist_for(&device->info, request);
    const double candidates = tf_remaining(&request->range, request->from);
    if (candidates < (double)SHORT_RANGE_PER_UNIT * device->info.compute_units) {
        *method = tf_plain_method(&device->info, list.testers[0]);
        return 0;
    }

    struct timing best = {0};
    if (find_quickest(device, search, list, &best, err) < 0)
        return -1;
    *method = best.method;
    log_debug("trial factoring with the %s tester, sieved to 2^%u", method->tester->name,
              method->sieve_bits);
    const bool is_long = candidates > specialise_seconds * best.speed;
    method->specialised = device->info.is_gpu && is_long && !request->suspect;
    return 0;
}
