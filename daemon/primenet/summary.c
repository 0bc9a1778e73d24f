#include "daemon/primenet/summary.h"

#include <math.h>

const struct lane *summary_troubled_lane(const struct primenet *client)
{
    for (size_t i = 0; i < LANE_COUNT; i++)
        if (client->lanes[i].trouble[0])
            return &client->lanes[i];
    return NULL;
}

/* A figure that does not apply is NAN. */
struct summary {
    double contact_seconds, retry_seconds, upload_fraction;
    const char *trouble;
};

static struct summary summary_of(const struct primenet *client)
{
    struct summary summary = {NAN, NAN, NAN};
    double now = loop_now(client->loop);
    for (const struct lane *lane = client->lanes; lane < client->lanes + LANE_COUNT; lane++)
        if (lane->last_contact > 0)
            summary.contact_seconds = fmin(summary.contact_seconds, now - lane->last_contact);

    const struct lane *troubled = summary_troubled_lane(client);
    if (troubled) {
        summary.trouble = troubled->trouble;
        summary.retry_seconds = fmax(troubled->retry_at - now, 0);
    }
    if (client->upload.job && client->lanes[LANE_UPLOADS].step)
        summary.upload_fraction = (double)client->upload.first / (double)client->upload.size;
    return summary;
}

static json_t *in_words(const struct summary *summary, size_t unsent_count)
{
    struct text contact = text_printf("no contact yet");
    if (!isnan(summary->contact_seconds))
        contact = text_printf("last contact %s ago", text_duration(summary->contact_seconds).chars);
    struct text unsent = text_printf("nothing");
    if (unsent_count)
        unsent = text_count((long long)unsent_count, "job");

    if (summary->trouble)
        return json_sprintf("%s, %s waiting to be sent; %s; trying again in %s", contact.chars,
                            unsent.chars, summary->trouble,
                            text_duration(summary->retry_seconds).chars);
    if (!isnan(summary->upload_fraction))
        return json_sprintf("%s, %s waiting to be sent; a proof is %.0f%% uploaded", contact.chars,
                            unsent.chars, 100 * summary->upload_fraction);
    return json_sprintf("%s, %s waiting to be sent", contact.chars, unsent.chars);
}

json_t *summary_to_json(const struct primenet *client)
{
    struct summary summary = summary_of(client);
    /* json_real gives NULL for a NAN, which "o?" turns into null. */
    return json_pack(
        "{so ss sb so? ss? so? so?}", "summary", in_words(&summary, client->queue->outbox_count),
        "user", client->config->user, "registered", client->account.registered, "contact_seconds",
        json_real(summary.contact_seconds), "trouble", summary.trouble, "retry_seconds",
        json_real(summary.retry_seconds), "upload_fraction", json_real(summary.upload_fraction));
}
