#include "gpu/device/claims.h"

#include <string.h>

void claims_init(struct claims *claims)
{
    pthread_mutex_init(&claims->lock, NULL);
    pthread_cond_init(&claims->dropped, NULL);
    LIST_INIT(&claims->held);
}

void claims_destroy(struct claims *claims)
{
    pthread_cond_destroy(&claims->dropped);
    pthread_mutex_destroy(&claims->lock);
}

static bool is_held(const struct claims *claims, const struct cache_key *key)
{
    for (const struct claim *held = LIST_FIRST(&claims->held); held; held = LIST_NEXT(held, link))
        if (strcmp(held->key.name, key->name) == 0)
            return true;
    return false;
}

void claims_take(struct claims *claims, struct claim *claim)
{
    pthread_mutex_lock(&claims->lock);
    while (is_held(claims, &claim->key))
        pthread_cond_wait(&claims->dropped, &claims->lock);
    LIST_INSERT_HEAD(&claims->held, claim, link);
    pthread_mutex_unlock(&claims->lock);
}

void claims_drop(struct claims *claims, struct claim *claim)
{
    pthread_mutex_lock(&claims->lock);
    LIST_REMOVE(claim, link);
    pthread_cond_broadcast(&claims->dropped);
    pthread_mutex_unlock(&claims->lock);
}
