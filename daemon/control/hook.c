#include "daemon/control/hook.h"

#include "protocol/control.h"

static void on_tested(void *request, const char *output, const struct error *err)
{
    if (!err) {
        request_reply(request, json_pack("{so}", "output", control_text(output)));
        return;
    }
    struct error failure;
    error_set(&failure, ERROR_SYSTEM, "the hook failed: %s%s%s", err->text,
              *output ? "; it printed: " : "", output);
    request_fail(request, &failure);
}

static void request_test(struct request *request)
{
    struct error err;
    if (hooks_test(request->context, on_tested, request, &err) < 0)
        request_fail(request, &err);
}

void hook_serve(struct server *server, struct hooks *hooks)
{
    server_register(server, "test-hook", "", request_test, hooks);
}
