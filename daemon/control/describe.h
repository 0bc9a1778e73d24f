/* describe.h: a job as the replies show it. Its assignment id is left out. */
#pragma once

#include "daemon/cards/cards.h"

/* Its number, its work for a person, and the B1 that tells it from others of its exponent. */
json_t *describe_name(const struct job *job);

/* Once forecast_queue has run. */
json_t *describe_waiting(const struct cards *cards, const struct job *job);

json_t *describe_finished(const struct cards *cards, const struct job *job);

/* What a finished job came to, in a word or two. */
const char *describe_outcome(const struct job *job);

/* What has become of its results, in a word. */
const char *describe_delivery(const struct job *job);

/* Adds the card, time, energy and errors that it has taken. */
void describe_cost(json_t *entry, const struct cards *cards, const struct job *job);
