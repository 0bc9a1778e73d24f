/* roster.h: what the daemon remembers of each GPU from one run to the next. */
#pragma once

#include "daemon/cards/cards.h"

struct roster {
    struct cards *cards;
    json_t *stored; /* as last saved, by stable id; NULL if the file must be left alone */
    bool saving;
};

/* What roster_open takes. Any thread may call it; it blocks on the disk. */
json_t *roster_read(const struct state *state);

/* It takes over `stored`. */
void roster_open(struct roster *roster, json_t *stored);

/* Sets a notice for each remembered GPU that is not among the devices. Such a GPU is missed, in
 * later runs too, until it comes back or the notice is acknowledged. */
void roster_note_absent(struct roster *roster, const struct chosen_device *devices, size_t count);

bool roster_misses_gpus(const struct roster *roster);

/* Gives the GPUs in use their speeds. */
void roster_recall(struct roster *roster);

/* Stores the speeds, unless they are as they were. */
void roster_save(struct roster *roster);
