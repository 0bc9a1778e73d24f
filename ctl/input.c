#include "ctl/input.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"

const char *input_name(const char *path)
{
    return strcmp(path, "-") == 0 ? "standard input" : path;
}

/* It may be a pipe, whose size is not known beforehand. */
static char *read_stream(FILE *stream, const char *name, size_t limit, struct lines *lines,
                         struct error *err)
{
    char *text = memory_new(limit + 1, 1);
    *lines = (struct lines){.size = fread(text, 1, limit + 1, stream)};
    if (!ferror(stream) && lines->size <= limit) {
        lines_decode(&text, &lines->size);
        lines->rest = text;
        return text;
    }
    if (ferror(stream))
        error_set(err, ERROR_INPUT, "read %s: %s", name, strerror(errno));
    else
        error_set(err, ERROR_INPUT, "%s is above the limit of %s", name,
                  text_size((double)limit).chars);
    free(text);
    return NULL;
}

char *input_read(const char *path, size_t limit, struct lines *lines, struct error *err)
{
    if (strcmp(path, "-") == 0)
        return read_stream(stdin, input_name(path), limit, lines, err);
    FILE *stream = fopen(path, "re");
    if (!stream) {
        error_set(err, ERROR_INPUT, "read %s: %s", path, strerror(errno));
        return NULL;
    }
    char *text = read_stream(stream, path, limit, lines, err);
    fclose(stream);
    return text;
}
