#include "ctl/import/session.h"

int session_ask_receipt(struct session *session, const char *md5, struct error *err)
{
    json_object_set_new(session->receipts, md5, json_string("taken"));
    return step_tell(&session->steps, "receipt", NULL, json_pack("{ss}", "md5", md5), err);
}

int session_forgive(struct session *session, struct file *file, unsigned line,
                    const struct error *err)
{
    if (err->kind != ERROR_INPUT)
        return -1;
    inventory_name(&session->inventory, file, line, "%s", err->text);
    return 0;
}
