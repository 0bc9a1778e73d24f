#include "daemon/config/syntax.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

enum { LINE_SIZE = 4096 };

static const char BYTE_ORDER_MARK[] = "\xEF\xBB\xBF";

struct reader {
    char line[LINE_SIZE], section[LINE_SIZE];
    syntax_handler *handler;
    void *data;
};

static char *trim(char *text)
{
    while (isspace((unsigned char)*text))
        text++;
    for (char *end = text + strlen(text); end > text && isspace((unsigned char)end[-1]);)
        *--end = '\0';
    return text;
}

static void drop_comment(char *line)
{
    for (char *at = line; (at = strpbrk(at, "#;")); at++)
        if (at == line || isspace((unsigned char)at[-1])) {
            *at = '\0';
            return;
        }
}

static int read_line(struct reader *reader, const char *text, size_t length, struct error *err)
{
    if (length >= LINE_SIZE)
        return error_set(err, ERROR_INPUT, "the line is longer than %d bytes", LINE_SIZE - 1);
    snprintf(reader->line, LINE_SIZE, "%.*s", (int)length, text);
    for (char *at = reader->line; (at = strstr(at, "\u00a0"));) /* pasted from a web page */
        at[0] = at[1] = ' ';
    drop_comment(reader->line);
    char *line = trim(reader->line);
    if (!*line)
        return 0;

    char *mark = strpbrk(line, *line == '[' ? "]" : "=:");
    if (!mark)
        return error_set(err, ERROR_INPUT, "expected \"name = value\" or \"[section]\"");
    *mark = '\0';
    if (*line != '[')
        return reader->handler(reader->data, reader->section, trim(line), trim(mark + 1), err);
    snprintf(reader->section, LINE_SIZE, "%s", line + 1);
    return 0;
}

int syntax_read(const char *file_name, const char *text, syntax_handler *handler, void *data,
                struct error *err)
{
    struct reader reader = {.handler = handler, .data = data};
    if (strncmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
        text += strlen(BYTE_ORDER_MARK);
    for (int number = 1; *text; number++) {
        const size_t length = strcspn(text, "\r\n");
        if (read_line(&reader, text, length, err) < 0)
            return error_context(err, "%s:%d", file_name, number);
        text += length;
        text += *text == '\r';
        text += *text == '\n';
    }
    return 0;
}
