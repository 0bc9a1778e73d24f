#include "gpu/residue/transform/passenger.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/log.h"
#include "base/memory.h"
#include "gpu/residue/transform/probe.h"

/* Fewer squarings cost less on their own than the copies and the waits of a journey. */
enum { SHORTEST_JOURNEY = 32 };

struct passenger {
    struct device *device;
    struct sweeps *sweeps;
    uint64_t exponent;
    struct seat *seat; /* taken for the first journey */
    bool walks;        /* as no seat was to be had */
    struct batch x;
    struct itinerary itinerary;
    unsigned walked;
    float round_off;
};

struct passenger *passenger_new(struct device *device, struct sweeps *sweeps, uint64_t exponent)
{
    struct passenger *passenger = memory_new(1, sizeof *passenger);
    passenger->device = device;
    passenger->sweeps = sweeps;
    passenger->exponent = exponent;
    return passenger;
}

void passenger_free(struct passenger *passenger)
{
    if (passenger)
        depot_leave_seat(passenger->seat);
    free(passenger);
}

int passenger_square(struct passenger *passenger, struct batch x, uint64_t n, bool triples,
                     struct error *err)
{
    struct itinerary *itinerary = &passenger->itinerary;
    while (n > 0) {
        const bool goes_on = batch_is_same(x, passenger->x) && itinerary->squarings < ITINERARY_MAX;
        if (!goes_on && passenger_catch_up(passenger, err) < 0)
            return -1;
        passenger->x = x;
        const uint32_t at = itinerary->squarings;
        const uint32_t added = triples ? 1 : (uint32_t)MIN(n, ITINERARY_MAX - at);
        itinerary->triples[at / 32] |= (uint32_t)triples << at % 32;
        itinerary->squarings += added;
        n -= added;
    }
    return 0;
}

static int walk(struct passenger *passenger, struct error *err)
{
    const struct itinerary *itinerary = &passenger->itinerary;
    const struct batch x = passenger->x;
    for (uint32_t i = 0; i < itinerary->squarings; i++) {
        const bool triples = itinerary->triples[i / 32] >> i % 32 & 1;
        const bool watched = triples || passenger->walked++ % WATCH_EVERY == 0;
        const struct epilogue then = {.factor = triples ? 3 : 1};
        if (sweeps_square(passenger->sweeps, x, watched, then, err) < 0)
            return -1;
    }
    return 0;
}

static bool has_seat(struct passenger *passenger)
{
    if (passenger->seat || passenger->walks)
        return passenger->seat;
    struct error err;
    passenger->seat =
        probe_take_seat(passenger->device, passenger->sweeps, passenger->exponent, &err);
    passenger->walks = !passenger->seat;
    if (passenger->walks)
        log_warning("%s; going on without it", err.text);
    return passenger->seat;
}

static int travel(struct passenger *passenger, struct error *err)
{
    if (sweeps_drain(passenger->sweeps, err) < 0)
        return -1;
    return depot_travel(passenger->seat, passenger->x, &passenger->itinerary, &passenger->round_off,
                        err);
}

int passenger_catch_up(struct passenger *passenger, struct error *err)
{
    struct itinerary *itinerary = &passenger->itinerary;
    int rc = 0;
    if (itinerary->squarings >= SHORTEST_JOURNEY && has_seat(passenger))
        rc = travel(passenger, err);
    else
        rc = walk(passenger, err);
    memset(itinerary->triples, 0, howmany(itinerary->squarings, 32) * sizeof(uint32_t));
    itinerary->squarings = 0;
    return rc;
}

float passenger_take_round_off(struct passenger *passenger)
{
    const float round_off = passenger->round_off;
    passenger->round_off = 0;
    return round_off;
}
