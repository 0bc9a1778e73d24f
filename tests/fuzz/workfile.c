#include "protocol/workfile.h"
#include "gpu/work.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct lines file = {(const char *)data, size};
    struct workline line, again;
    struct error err;
    for (int rc; (rc = workfile_next(&file, &line, &err)) != 0;) {
        if (rc < 0) {
            for (const char *c = err.text; *c; c++)
                require(*c == '\t' || (*c >= ' ' && *c <= '~'));
            continue;
        }
        char text[WORKLINE_MAX];
        workline_format(&line, text);
        require(workline_parse(text, &again, &err) == 1);
        require(memcmp((const char *)&line, (const char *)&again, sizeof line) == 0);
        work_kind_for(&line, &err);
    }
    return 0;
}
