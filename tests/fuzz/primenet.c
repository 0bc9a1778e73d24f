#include "protocol/primenet.h"
#include "tests/fuzz/fuzz.h"

enum { PROOF_SIZE = 1000 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *body = (const char *)data;
    struct error err;
    struct workline line;
    struct primenet_reply reply;
    if (primenet_parse_reply(body, size, &reply, &err) == 0) {
        require(!strchr(reply.detail, '\n'));
        primenet_parse_assignment(&reply, &line, &err);
        json_decref(reply.fields);
    }

    struct primenet_upload upload;
    if (primenet_parse_upload(body, size, PROOF_SIZE, &upload, &err) == 0 &&
        upload.state == UPLOAD_NEEDS_MORE)
        require(upload.first <= upload.last && upload.last < PROOF_SIZE);
    primenet_check_cert_start(body, size, 127, &err);

    char *text = fuzz_text(data, size);
    if (tf1g_parse_line(text, &line, &err) == 1)
        require(line.type == WORK_TF);
    free(text);

    json_t *lines = json_pack("[ss]", "a", "b");
    json_t *verdicts = tf1g_parse_verdicts(body, size, lines, &err);
    require(!verdicts || json_array_size(verdicts) == json_array_size(lines));
    json_decref(verdicts);
    json_decref(lines);
    return 0;
}
