#include "gpu/tf/selftest.h"

#include <inttypes.h>

#include "base/memory.h"
#include "gpu/tf/build.h"
#include "gpu/tf/choose.h"

enum { DEEP_SIEVE_BITS = 21 }; /* beyond the small primes of any device */

/* Published factors, at the first and last level of each tester. */
static const struct {
    uint64_t exponent;
    const char *factor;
} known[] = {
    {11, "23"},
    {3321929993, "245822819482001"},
    {37582157, "10221415401914048177"},
    {4294965613, "85251378605941892594759"},
    {7502603, "573793635191605385575231"},
    {3321935327, "675711084621646309671833"},
    {600000889, "107654015281203513786125089"},
    {332329211, "174268307351390746030672249"},
    {332219059, "655147470161501627978205023"},
    {109228331, "20576383782390150543028926977"},
};

int tf_find_known(struct tf_search *search, const struct tf_method *method, uint64_t exponent,
                  uint128_t factor, uint64_t reach, struct error *err)
{
    struct tf_range range = tf_neighbourhood(exponent, factor, reach);
    struct tf_outcome outcome = {.reached.class = factor / (2 * exponent) % TF_CLASSES};
    const unsigned class = outcome.reached.class;
    if (tf_search_begin(search, &range, outcome.reached, method, err) < 0)
        return -1;
    while (outcome.reached.class == class) {
        if (tf_search_next(search, &outcome, err) < 0)
            return -1;
        for (unsigned i = 0; i < outcome.divisor_count; i++)
            if (outcome.divisors[i] == factor)
                return 0;
    }
    return error_set(err, ERROR_DEVICE, "the %s kernel missed a factor of M%" PRIu64 " of %u bits",
                     method->tester->name, exponent, range.bits);
}

int tf_selftest(struct device *device, enum transform_choice arithmetic, struct error *err)
{
    struct tf_search *search = tf_search_new(device, device->info.memory);
    int rc = 0;
    for (const struct tf_tester *tester = tf_testers; tester < tf_testers + TF_TESTERS; tester++) {
        struct tf_method method = tf_plain_method(&device->info, tester);
        method.sieve_bits = DEEP_SIEVE_BITS;
        /* Classes that each fill most of a launch, so that every part of the sieve has work. */
        const uint64_t reach =
            TF_CLASSES / 3 * (uint64_t)tf_tile_bits(&device->info) * method.lot_tiles;
        for (size_t i = 0; i < COUNT_OF(known) && rc == 0; i++) {
            uint128_t factor = wide_from_text(known[i].factor);
            struct tf_range range = tf_neighbourhood(known[i].exponent, factor, 0);
            if (tester->arithmetic == arithmetic && tf_tester_serves(tester, &device->info, &range))
                rc = tf_find_known(search, &method, known[i].exponent, factor, reach, err);
        }
    }
    tf_search_free(search);
    return rc;
}
