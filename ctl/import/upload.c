#include <openssl/evp.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"
#include "ctl/import/import.h"

enum { CHUNK_SIZE = 3 << 18 };

static json_t *step(struct import *import, const char *name, json_t *fields, struct error *err)
{
    json_object_update_new(
        fields, json_pack("{ss ss sI}", "command", "import", "step", name, "job", import->job));
    return client_call(&import->call->client, fields, err);
}

static int succeeded(json_t *reply)
{
    int rc = reply ? 0 : -1;
    json_decref(reply);
    return rc;
}

int import_begin(struct import *import, const struct workline *line, bool is_finished,
                 struct error *err)
{
    char text[WORKLINE_MAX];
    workline_format(line, text);
    json_t *reply =
        step(import, "begin", json_pack("{ss sb}", "line", text, "finished", is_finished), err);
    import->job = field_integer(reply, "job");
    return succeeded(reply);
}

int import_send(struct import *import, const void *bytes, size_t size, struct error *err)
{
    char *base64 = memory_new(CHUNK_SIZE / 3 * 4 + 1, 1);
    int rc = 0;
    for (size_t done = 0; done < size && rc == 0; done += CHUNK_SIZE) {
        EVP_EncodeBlock((unsigned char *)base64, (const unsigned char *)bytes + done,
                        (int)MIN(size - done, CHUNK_SIZE));
        rc = succeeded(step(import, "data", json_pack("{ss}", "base64", base64), err));
    }
    free(base64);
    return rc;
}

int import_take(struct import *import, json_t *fields, struct error *err)
{
    return succeeded(step(import, "take", fields, err));
}

int import_end(struct import *import, json_t *fields, const char *detail, struct error *err)
{
    json_t *reply = step(import, "end", fields, err);
    if (!reply)
        return -1;
    if (!import->call->json)
        printf("Added job %lld, %s%s%s\n", import->job, field_text(reply, "work"),
               *detail ? ": " : "", detail);
    json_array_append_new(import->jobs, json_pack("{sI ss ss}", "job", import->job, "work",
                                                  field_text(reply, "work"), "detail", detail));
    return succeeded(reply);
}
