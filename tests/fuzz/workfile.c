#include "protocol/workfile.h"

#include <stdlib.h>

#include "gpu/work.h"
#include "tests/fuzz/fuzz.h"

static void require_printable(const struct error *err)
{
    for (const char *c = err->text; *c; c++)
        require(*c == '\t' || (*c >= ' ' && *c <= '~'));
}

static void try_line(const char *typed)
{
    struct workline line, again;
    struct error err;
    const int rc = workline_parse(typed, &line, &err);
    if (rc < 0)
        require_printable(&err);
    if (rc <= 0)
        return;

    char text[WORKLINE_MAX];
    workline_format(&line, text);
    require(workline_parse(text, &again, &err) == 1);
    require(memcmp((const char *)&line, (const char *)&again, sizeof line) == 0);
    work_kind_for(&line, &err);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct lines file = {(const char *)data, size};
    for (;;) {
        char *text = NULL;
        struct error err;
        const int rc = lines_next(&file, &text, &err);
        if (rc == 0)
            return 0;
        if (rc < 0) {
            require_printable(&err);
            continue;
        }
        try_line(text);
        free(text);
    }
}
