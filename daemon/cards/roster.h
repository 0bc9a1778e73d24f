/* roster.h: what the daemon remembers of each GPU from one run to the next. */
#pragma once

#include "daemon/cards/cards.h"

struct roster {
    struct cards *cards;
    json_t *stored; /* as last saved; NULL if the file must be left alone */
    bool saving;
};

/* What roster_recall takes. Any thread may call it; it blocks on the disk. */
json_t *roster_read(const struct state *state);

/* Gives the GPUs their speeds, and tells of those that are gone. It takes over `stored`. */
void roster_recall(struct roster *roster, json_t *stored);

/* Stores the speeds, unless they are as they were. */
void roster_save(struct roster *roster);
