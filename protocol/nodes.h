/* nodes.h: the status of many nodes at once, from their HTTP listeners. */
#pragma once

#include <jansson.h>

#include "base/error.h"

/* From "node1, node2:9800 https://node3/owld", an array of objects with each "address" and the
 * "url" of its page. Blanks, commas and line ends all part them, and # starts a comment. */
json_t *nodes_parse(const char *list, struct error *err);

/* Asks them all, and gives each its "status" or an "error". Returns an object with those "nodes",
 * which it takes over, how many are "down", and a "headline". It blocks for a few seconds at most,
 * unless a name server hangs. Call it from one thread at a time. */
json_t *nodes_ask(json_t *nodes);
