/* convoy.h: tests of one length that share their launches, as one alone cannot fill the card.
 *
 * Each test runs on a thread and a channel of its own (device_open_channel), with a ring that was
 * opened with `in_convoy`. Nothing else tells it from a test that runs alone: the ring gathers its
 * long runs of squarings in place, and has the convoy of its shape do them. Convoys take turns. */
#pragma once

#include "gpu/residue/residue.h"

enum { CONVOY_MAX_SEATS = 64 };

struct convoy_advice {
    uint64_t least_exponent, most_exponent; /* that have this advice */
    uint64_t length;        /* tests of this length travel together; 0 if there is no convoy */
    uint64_t register_size; /* as ring_register_size gives it */
    unsigned tests;         /* so many at once finish the most work; 1 if company gains nothing */
    double seconds;         /* of the card, for one squaring among so many; 0 if not measured */
};

/* The first call for a length builds its kernels, and halts the device's convoys for up to a second
 * to time them. That is remembered with the tuning, and later calls take about as long as opening a
 * ring. */
int convoy_advise(struct convoy_advice *advice, struct device *device, uint64_t exponent,
                  const struct ring_options *options, struct error *err);
