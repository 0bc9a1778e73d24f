#include "ctl/import/steps.h"

#include <sys/param.h>

#include "protocol/chunk.h"

json_t *step_ask(struct steps *steps, const char *name, const struct workline *line, json_t *fields,
                 struct error *err)
{
    json_object_update_new(
        fields, json_pack("{ss ss sI}", "command", "import", "step", name, "job", steps->job));
    if (line) {
        char text[WORKLINE_MAX];
        workline_format(line, text);
        json_object_set_new(fields, "line", json_string(text));
    }
    return client_call(&steps->call->client, fields, err);
}

int step_tell(struct steps *steps, const char *name, const struct workline *line, json_t *fields,
              struct error *err)
{
    json_t *reply = step_ask(steps, name, line, fields, err);
    if (!reply)
        return -1;
    json_decref(reply);
    return 0;
}

int step_begin(struct steps *steps, const struct workline *line, json_t *fields, struct error *err)
{
    json_t *reply = step_ask(steps, "begin", line, fields, err);
    if (!reply)
        return -1;
    steps->job = field_integer(reply, "job");
    json_decref(reply);
    return 0;
}

int step_send(struct steps *steps, const void *bytes, size_t size, struct error *err)
{
    for (size_t done = 0; done < size; done += CHUNK_SIZE) {
        json_t *chunk = chunk_pack((const char *)bytes + done, MIN(size - done, CHUNK_SIZE));
        if (step_tell(steps, "data", NULL, chunk, err) < 0)
            return -1;
    }
    return 0;
}

int step_take(struct steps *steps, json_t *fields, struct error *err)
{
    return step_tell(steps, "take", NULL, fields, err);
}

int step_end(struct steps *steps, json_t *fields, const char *detail, struct error *err)
{
    json_t *reply = step_ask(steps, "end", NULL, fields, err);
    if (!reply)
        return -1;
    const char *work = field_text(reply, "work");
    if (!steps->call->json)
        printf("Added job %lld, %s%s%s\n", steps->job, work, *detail ? ": " : "", detail);
    json_array_append_new(
        steps->added, json_pack("{sI ss ss}", "job", steps->job, "work", work, "detail", detail));
    json_decref(reply);
    return 0;
}
