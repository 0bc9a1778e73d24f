/* steps.h: running one turn, a step at a time, on whichever of its GPU's threads has it. */
#pragma once

#include "daemon/cards/desk.h"
#include "daemon/jobs/state.h"

/* What a GPU's threads work with. */
struct workplace {
    struct desk *desk;
    struct device *device;
    const struct state *state;
    unsigned gpu_number;
};

/* Names the calling thread for its GPU, in the log and to the system. */
void steps_name_thread(unsigned gpu_number);

/* Opens the job, advances it, or saves it if the loop wants it back. Once that sets `is_over`, the
 * turn has its outcome and holds nothing. */
void steps_take_one(const struct workplace *place, struct turn *turn);

/* Whether its next step needs the card, and whether it needs that to itself. */
bool steps_need_card(const struct turn *turn);
bool steps_need_card_alone(const struct turn *turn);
