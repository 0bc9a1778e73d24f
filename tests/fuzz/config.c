#include "daemon/config/config.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct config config;
    struct error err;
    char *text = fuzz_text(data, size);
    if (config_parse(&config, "owld.conf", text, &err) < 0)
        require(err.kind == ERROR_INPUT);
    else
        require(config.section_count <= DEVICES_MAX);
    free(text);
    return 0;
}
