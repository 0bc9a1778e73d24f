/* turnstile.h: lets threads in, first come first served, while their shares fit in the whole. */
#pragma once

#include <pthread.h>
#include <stdint.h>

enum { TURNSTILE_WHOLE = 1000 };

struct turnstile {
    pthread_mutex_t lock;
    pthread_cond_t change;
    uint64_t arrived, admitted;
    unsigned inside; /* the sum of the shares */
};

void turnstile_init(struct turnstile *turnstile);
void turnstile_destroy(struct turnstile *turnstile);

/* A share is at most the whole. */
void turnstile_enter(struct turnstile *turnstile, unsigned share);
void turnstile_leave(struct turnstile *turnstile, unsigned share);
