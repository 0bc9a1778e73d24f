#include "base/lines.h"

#include <iconv.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"

void lines_decode(char **bytes, size_t *size)
{
    if (*size < 2 || (memcmp(*bytes, "\xFF\xFE", 2) != 0 && memcmp(*bytes, "\xFE\xFF", 2) != 0))
        return;
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if ((intptr_t)converter == -1)
        return;
    size_t unread = *size, room = 2 * *size;
    char *text = memory_new(room, 1);
    char *from = *bytes, *to = text;
    if (iconv(converter, &from, &unread, &to, &room) == (size_t)-1) {
        free(text);
    } else {
        free(*bytes);
        *bytes = text;
        *size = (size_t)(to - text);
    }
    iconv_close(converter);
}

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
            return error_set(
                err, ERROR_INPUT,
                "the text holds zero bytes, as unmarked or damaged UTF-16 does, and no "
                "such line is read; save the file as UTF-8");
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
