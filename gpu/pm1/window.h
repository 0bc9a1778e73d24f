/* window.h: a circular row of registers, in as many allocations as the device makes it take.
 * Entry i lies in slot i mod the size, so a later entry takes the place of an earlier one. */
#pragma once

#include "gpu/pm1/scan.h"
#include "gpu/residue/convolution.h"

/* A run of entries can wrap round, and so meet one piece twice. */
enum { WINDOW_MAX_PIECES = SEQUENCE_STRETCHES - 1 };

struct window {
    size_t size, piece_size; /* the last piece may be smaller */
    struct batch pieces[WINDOW_MAX_PIECES];
};

/* Allocates the window of the scan's scheme. */
int window_open(struct window *window, struct scan *scan, struct error *err);

/* The entries from `first` on: those that lie side by side, up to `count`; and all `count`. */
struct batch window_part(const struct window *window, uint64_t first, size_t count);
struct sequence window_sequence(const struct window *window, uint64_t first, size_t count);
