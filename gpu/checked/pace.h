/* pace.h: how fast squarings go, and so how many to queue at a time. It starts as zeros. */
#pragma once

#include <stdint.h>

struct pace {
    double seconds, squarings; /* sums over the last minute or so */
};

void pace_record(struct pace *pace, uint64_t squarings, double seconds);

/* 0 until something is recorded. */
double pace_seconds_each(const struct pace *pace);

/* How many squarings take `seconds`; at least 1. It errs low while little has been timed. */
uint64_t pace_batch(const struct pace *pace, double seconds);
