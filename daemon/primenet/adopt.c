#include "daemon/primenet/adopt.h"

#include <stdlib.h>
#include <strings.h>

#include "base/memory.h"

struct adoption {
    struct primenet *client;
    char guid[PRIMENET_HEX_DIGITS + 1], hardware_hash[PRIMENET_HEX_DIGITS + 1];
    completion *done;
    void *data;
};

/* A job that came with an import has no GPU, and belongs to the other identity. */
static bool has_fetched_work(const struct primenet *client)
{
    const struct job *job;
    TAILQ_FOREACH (job, &client->queue->waiting, link)
        if (job->gpu != ANY_GPU && job_is_assigned(job))
            return true;
    return false;
}

static void on_loaded(void *data, const struct error *err)
{
    struct adoption *adoption = data;
    struct primenet *client = adoption->client;
    if (err || strcasecmp(adoption->guid, client->identity.guid) == 0) {
        adoption->done(adoption->data, err);
    } else if (has_fetched_work(client)) {
        struct error refusal;
        error_set(&refusal, ERROR_INPUT, "this computer has fetched work under its own identity");
        adoption->done(adoption->data, &refusal);
    } else {
        identity_replace(&client->identity, adoption->guid, adoption->hardware_hash);
        client->identity.is_unused = false;
        client_forget_registration(client);
        identity_sync(&client->identity, adoption->done, adoption->data);
    }
    free(adoption);
}

void adopt_identity(struct primenet *client, const char *guid, const char *hardware_hash,
                    completion *done, void *data)
{
    if (!primenet_is_hex_key(guid)) {
        struct error refusal;
        error_set(&refusal, ERROR_INPUT, "the computer's GUID is not 32 hex digits");
        done(data, &refusal);
        return;
    }
    struct adoption *adoption = memory_new(1, sizeof *adoption);
    *adoption = (struct adoption){.client = client, .done = done, .data = data};
    snprintf(adoption->guid, sizeof adoption->guid, "%s", guid);
    if (hardware_hash && primenet_is_hex_key(hardware_hash))
        snprintf(adoption->hardware_hash, sizeof adoption->hardware_hash, "%s", hardware_hash);
    identity_sync(&client->identity, on_loaded, adoption);
}
