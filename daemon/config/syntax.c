#include "daemon/config/syntax.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/lines.h"
#include "base/text.h"

enum { LINE_SIZE = 4096 };

struct reader {
    char section[LINE_SIZE];
    syntax_handler *handler;
    void *data;
};

/* They come with text that is pasted from a web page, and are two bytes long. */
static void blank_no_break_spaces(char *line)
{
    for (char *at = line; (at = strstr(at, "\u00a0"));)
        at[0] = at[1] = ' ';
}

static void drop_comment(char *line)
{
    for (char *at = line; (at = strpbrk(at, "#;")); at++) {
        if (at == line || isspace((unsigned char)at[-1])) {
            *at = '\0';
            return;
        }
    }
}

static int read_line(struct reader *reader, char *line, struct error *err)
{
    if (strlen(line) >= LINE_SIZE)
        return error_set(err, ERROR_INPUT, "the line is longer than %d bytes", LINE_SIZE - 1);
    blank_no_break_spaces(line);
    drop_comment(line);
    if (!*line)
        return 0;

    const bool is_heading = *line == '[';
    char *mark = strpbrk(line, is_heading ? "]" : "=:");
    if (!mark)
        return error_set(err, ERROR_INPUT, "expected \"name = value\" or \"[section]\"");
    *mark = '\0';
    char *rest = text_trim(mark + 1);
    if (!is_heading)
        return reader->handler(reader->data, reader->section, text_trim(line), rest, err);
    if (*rest)
        return error_set(err, ERROR_INPUT, "\"%.64s\" needs a line of its own", rest);
    snprintf(reader->section, LINE_SIZE, "%s", line + 1);
    return 0;
}

int syntax_read(const char *file_name, const char *text, syntax_handler *handler, void *data,
                struct error *err)
{
    struct reader reader = {.handler = handler, .data = data};
    struct lines lines = {text, strlen(text)};
    for (char *line; lines_next(&lines, &line, err) > 0;) {
        int rc = read_line(&reader, line, err);
        free(line);
        if (rc < 0)
            return error_context(err, "%s:%u", file_name, lines.number);
    }
    return 0;
}
