#include "protocol/control.h"
#include "tests/fuzz/fuzz.h"

/* Whatever comes in, what goes out is one line of JSON. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct error err;
    json_t *message = control_decode_request((const char *)data, size, &err);
    if (!message)
        message = control_failure(&err);
    require(message);
    char *text = control_encode(message, &size);
    require(size > 1 && strchr(text, '\n') == text + size - 1);
    free(text);
    json_decref(message);
    return 0;
}
