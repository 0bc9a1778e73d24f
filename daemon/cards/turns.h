/* turns.h: what the loop learns from a GPU's worker about its jobs. */
#pragma once

#include "daemon/cards/cards.h"

/* Takes in the turns that are over: their results, speeds and failures. */
void turns_collect(struct cards *cards, struct gpu *gpu);

/* Notes and logs the progress of the others, and takes back any that never ends. */
void turns_follow(struct cards *cards, struct gpu *gpu);
