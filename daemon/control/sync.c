#include "daemon/control/sync.h"

#include "daemon/primenet/resend.h"

static void sync_now(void *data, const struct error *err)
{
    struct request *request = data;
    if (err)
        request_fail(request, err);
    else
        primenet_sync(request->context, request_conclude, request);
}

static void request_sync(struct request *request)
{
    struct primenet *client = request->context;
    const json_t *resend = json_object_get(request->fields, "resend");
    if (resend && !json_is_boolean(resend))
        request_refuse(request, "\"resend\" is true or false");
    else if (!*client->config->user)
        request_refuse(request,
                       "no PrimeNet user is set; put `user = NAME` in owld.conf, and reload");
    else if (json_is_true(resend))
        primenet_reopen_refused(client, sync_now, request);
    else
        sync_now(request, NULL);
}

void sync_serve(struct server *server, struct primenet *client)
{
    server_register(server, "sync", " resend ", request_sync, client);
}
