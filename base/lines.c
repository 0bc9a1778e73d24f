#include "base/lines.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"

static bool skip_byte(struct lines *lines, char byte)
{
    if (!lines->size || *lines->rest != byte)
        return false;
    lines->rest++;
    lines->size--;
    return true;
}

/* Returns the line's length, and moves past its LF, CRLF or CR. */
static size_t skip_line(struct lines *lines)
{
    size_t length = 0;
    while (length < lines->size && lines->rest[length] != '\n' && lines->rest[length] != '\r')
        length++;
    lines->rest += length;
    lines->size -= length;
    skip_byte(lines, '\r');
    skip_byte(lines, '\n');
    lines->number++;
    return length;
}

int lines_next(struct lines *lines, char **text, struct error *err)
{
    while (lines->size) {
        /* A crash can leave a run of zeros in a file, with good lines after it. */
        if (!lines->has_zeros && skip_byte(lines, '\0'))
            continue;
        const char *start = lines->rest;
        size_t length = skip_line(lines);
        if (memchr(start, '\0', length)) {
            if (lines->has_zeros)
                continue;
            lines->has_zeros = true;
            return error_set(err, ERROR_INPUT,
                             "the text holds zero bytes, as UTF-16 does, and no such line is read; "
                             "save the file as UTF-8");
        }
        *text = memcpy(memory_new(length + 1, 1), start, length);
        const char *trimmed = text_trim(*text);
        memmove(*text, trimmed, strlen(trimmed) + 1);
        if (**text)
            return 1;
        free(*text);
    }
    return 0;
}
