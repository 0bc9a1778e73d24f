#include "daemon/primenet/client.h"

unsigned job_worker(const struct primenet *client, const struct job *job)
{
    return job->gpu >= 0 && (size_t)job->gpu < client->cards->count ? (unsigned)job->gpu : 0;
}

void client_suspect_loss(struct lane *lane)
{
    lane->client->workers[lane->worker].recover = true;
    lane->client->workers[lane->worker].recover_index = 0;
}
