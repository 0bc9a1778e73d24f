#include "daemon/control/request.h"

#include <stdarg.h>
#include <stdlib.h>

#include "daemon/control/listener.h"
#include "protocol/control.h"

void request_reply_encoded(struct request *request, char *text, size_t size)
{
    connection_answer(request->connection, text, size);
    json_decref(request->fields);
    json_decref(request->reply);
    free(request);
}

static void answer(struct request *request, json_t *reply)
{
    size_t size = 0;
    char *text = control_encode(reply, &size);
    json_decref(reply);
    request_reply_encoded(request, text, size);
}

void request_reply(struct request *request, json_t *reply)
{
    json_t *whole = json_pack("{sb}", "ok", 1);
    json_object_update_new(whole, reply);
    answer(request, whole);
}

void request_fail(struct request *request, const struct error *err)
{
    answer(request, control_failure(err));
}

void request_refuse(struct request *request, const char *format, ...)
{
    struct error err = {ERROR_INPUT};
    va_list args;
    va_start(args, format);
    vsnprintf(err.text, sizeof err.text, format, args);
    va_end(args);
    request_fail(request, &err);
}

void request_conclude(void *request, const struct error *err)
{
    if (err)
        request_fail(request, err);
    else
        request_reply(request, json_incref(((struct request *)request)->reply));
}

struct request *request_await(struct request *request)
{
    request->awaited++;
    return request;
}

void request_arrive(void *data, const struct error *err)
{
    struct request *request = data;
    bool has_failed = *request->first_error.text;
    if (err && !has_failed)
        request->first_error = *err;
    if (--request->awaited == 0)
        request_conclude(request, err || has_failed ? &request->first_error : NULL);
}

bool request_read_flag(struct request *request, const char *key, bool *flag)
{
    const json_t *value = json_object_get(request->fields, key);
    *flag = json_is_true(value);
    if (!value || json_is_boolean(value))
        return true;
    request_refuse(request, "\"%s\" is true or false", key);
    return false;
}

bool request_read_from(struct request *request, json_int_t *from)
{
    const json_t *value = json_object_get(request->fields, "from");
    *from = json_integer_value(value);
    if (!value || (json_is_integer(value) && *from >= 0))
        return true;
    request_refuse(request, "\"from\" is the \"next\" of an earlier reply");
    return false;
}

struct text request_gpu_name(const struct request *request)
{
    const json_t *name = json_object_get(request->fields, "gpu");
    if (json_is_integer(name))
        return text_printf("%lld", json_integer_value(name));
    if (json_string_length(name))
        return text_printf("%s", json_string_value(name));
    return text_printf("%s", name ? "?" : "");
}
