#include "protocol/workfile.h"

#include <stdlib.h>

int workfile_next(struct lines *file, struct workline *line, struct error *err)
{
    for (;;) {
        char *text = NULL;
        int rc = lines_next(file, &text, err);
        if (rc <= 0)
            return rc;
        rc = workline_parse(text, line, err);
        free(text);
        if (rc != 0)
            return rc;
    }
}
