/* foreman.h: what a GPU's own thread does: it decides which turns run when.
 *
 * A job that shares the card runs on a thread of its own, for as long as it can share. All others
 * take their steps on this one: those that have only CPU work left, and the oldest that needs the
 * card alone, for which those that share it halt. */
#pragma once

#include "daemon/cards/steps.h"

/* Returns once the desk says to stop, and every turn is handed back. */
void foreman_work(const struct workplace *place);
