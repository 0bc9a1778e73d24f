/* past.h: which work has been done before. For the loop thread. */
#pragma once

#include "daemon/history/history.h"

/* What the database has on some numbers. It lasts as long as the call that it is passed to. */
struct past;

/* Calls found(data, past) later. What cannot be read counts as not done. */
void past_find(struct history *history, const uint64_t *exponents, size_t count,
               void (*found)(void *data, const struct past *past), void *data);

/* A job with a factor that ends the line, and that no server has taken; 0 if there is none. */
uint64_t past_unsent_factor(const struct past *past, const struct workline *line);

/* As queue_subtract, and takes away what was done in the past too. */
struct cover past_subtract(const struct past *past, struct remainder *left);
