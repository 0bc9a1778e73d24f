#include "gpu/residue/transform/turnstile.h"

void turnstile_init(struct turnstile *turnstile)
{
    *turnstile = (struct turnstile){0};
    pthread_mutex_init(&turnstile->lock, NULL);
    pthread_cond_init(&turnstile->change, NULL);
}

void turnstile_destroy(struct turnstile *turnstile)
{
    pthread_cond_destroy(&turnstile->change);
    pthread_mutex_destroy(&turnstile->lock);
}

void turnstile_enter(struct turnstile *turnstile, unsigned share)
{
    pthread_mutex_lock(&turnstile->lock);
    const uint64_t place = turnstile->arrived++;
    while (place != turnstile->admitted || turnstile->inside + share > TURNSTILE_WHOLE)
        pthread_cond_wait(&turnstile->change, &turnstile->lock);
    turnstile->admitted++;
    turnstile->inside += share;
    pthread_cond_broadcast(&turnstile->change);
    pthread_mutex_unlock(&turnstile->lock);
}

void turnstile_leave(struct turnstile *turnstile, unsigned share)
{
    pthread_mutex_lock(&turnstile->lock);
    turnstile->inside -= share;
    pthread_cond_broadcast(&turnstile->change);
    pthread_mutex_unlock(&turnstile->lock);
}
