/* haul.h: a convoy's seats on the device, and the launches that square them all. */
#pragma once

#include "gpu/residue/transform/sweeps.h"

/* What a seat does in one haul, as operands.cl has it. */
struct order {
    uint32_t seat, squarings, triples[HAUL / 32];
};

struct haul;

/* The convoy's shape is that of its rings, with so many seats. */
struct haul *haul_open(struct device *device, struct shape shape, size_t seats, struct error *err);
void haul_close(struct haul *haul);

/* Gives a seat its exponent. The next haul then writes every table afresh, so a bit that has
 * flipped in one lasts only until a test whose check it failed comes back with a new ring. */
void haul_seat(struct haul *haul, size_t seat, uint64_t exponent);

/* These queue the copying of a register of that shape to a seat, and back. */
int haul_board(struct haul *haul, size_t seat, struct batch x, struct error *err);
int haul_alight(struct haul *haul, size_t seat, struct batch x, struct error *err);

/* Queues the orders, which are for different seats, so many times in a row. */
int haul_start(struct haul *haul, const struct order *orders, size_t count, unsigned times,
               struct error *err);

/* Waits for all that is queued. */
int haul_finish(struct haul *haul, struct error *err);

/* As of that: the largest round-off of a seat since the last newcomer, or an error. */
int haul_outcome(const struct haul *haul, size_t seat, float *round_off, struct error *err);
