/* cofactor.h: the PRP test of what a new factor leaves of its number. For the loop thread. */
#pragma once

#include "daemon/cards/cards.h"

/* Queues it ahead of other work, if the job's new result lines have factors, its kind calls for
 * the test, the test is short, and some card may run it. */
void cofactor_queue_test(struct cards *cards, const struct job *finder, const json_t *lines);
