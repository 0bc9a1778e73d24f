/* depot.h: the convoys of a device, each with a thread that drives it. Any channel may call these.
 */
#pragma once

#include "gpu/residue/transform/sweeps.h"

/* Squarings in a row, some of which are tripled. */
enum { ITINERARY_MAX = 1 << 16 };

struct itinerary {
    uint32_t squarings, triples[ITINERARY_MAX / 32];
};

struct seat;

/* The seats that a convoy of this shape has. */
size_t depot_seats(const struct device_info *device, const struct shape *shape);

/* In a convoy of that shape, which is founded if none has room. */
struct seat *depot_take_seat(struct device *device, const struct shape *shape, uint64_t exponent,
                             struct error *err);
void depot_leave_seat(struct seat *seat);

/* Squares x in place, and sleeps until that is done. Nothing that uses x may be queued. It raises
 * *round_off to the largest that it saw. */
int depot_travel(struct seat *seat, struct batch x, const struct itinerary *itinerary,
                 float *round_off, struct error *err);

/* Holds all of the device's convoys between two hauls, so that something can be timed. */
void depot_halt(struct device *device);
void depot_resume(struct device *device);
