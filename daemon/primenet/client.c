#include "daemon/primenet/client.h"

unsigned client_worker_of(const struct primenet *client, const struct job *job)
{
    if (job->gpu == ANY_GPU || (size_t)job->gpu >= client->cards->count)
        return 0;
    return (unsigned)job->gpu;
}

bool client_is_tf1g(const struct job *job)
{
    return job->line.exponent >= PRIMENET_EXPONENT_END;
}

struct job *client_job(const struct lane *lane)
{
    return queue_find(lane->client->queue, lane->job);
}

/* A result that is set aside, or out of sight, will have to go without the id. */
void client_note_closed(struct primenet *client, const char *id)
{
    if (identity_fate(&client->identity, id) == FATE_LEFT_ALONE ||
        !queue_is_all_in_memory(client->queue))
        identity_set_fate(&client->identity, id, FATE_VOID);
}

static void identity_synced(void *lane, const struct error *err)
{
    if (err)
        lane_fail(lane, "%s", err->text);
    else
        lane_continue(lane);
}

bool client_sync_identity(struct lane *lane)
{
    if (identity_is_synced(&lane->client->identity))
        return false;
    identity_sync(&lane->client->identity, identity_synced, lane);
    return true;
}

void client_forget_registration(struct primenet *client)
{
    client->account.registered = false;
    client_forget_options(client);
}

void client_forget_options(struct primenet *client)
{
    client->account.options_sent = false;
    client->account.options_retry_at = 0;
    for (size_t i = 0; i < DEVICES_MAX; i++)
        client->workers[i].preference_sent = false;
}
