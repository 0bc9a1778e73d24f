#include "protocol/workfile.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

/* Returns the line's length, and moves past its LF, CRLF or CR. */
static size_t skip_line(struct workfile *file)
{
    size_t length = 0;
    while (length < file->size && file->rest[length] != '\n' && file->rest[length] != '\r')
        length++;
    size_t next = length;
    next += next < file->size && file->rest[next] == '\r';
    next += next < file->size && file->rest[next] == '\n';
    file->rest += next;
    file->size -= next;
    file->line_number++;
    return length;
}

int workfile_next(struct workfile *file, struct workline *line, struct error *err)
{
    int rc = 0;
    while (rc == 0 && file->size) {
        const char *start = file->rest;
        size_t length = skip_line(file);
        if (memchr(start, '\0', length))
            return error_set(err, ERROR_INPUT,
                             "the line holds zero bytes; save the file as ASCII or UTF-8");
        char *text = memcpy(memory_new(length + 1, 1), start, length);
        rc = workline_parse(text, line, err);
        free(text);
    }
    return rc;
}
