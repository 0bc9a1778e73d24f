/* lines.h: the lines of a text file, with any of the usual endings. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"

/* Replaces a file's bytes with UTF-8 if a byte-order mark says that they are UTF-16, as those that
 * PowerShell writes are. Any others stay as they are. They are the caller's to free. */
void lines_decode(char **bytes, size_t *size);

/* Set `rest` and `size` to the file's bytes, which must outlive the reading. */
struct lines {
    const char *rest;
    size_t size;
    unsigned number; /* of the line read last, from 1 */
    bool has_zeros;  /* a line has been refused for them */
};

/* Returns 1 with the next line that is not blank, trimmed, which the caller frees; 0 at the end.
 * The first line with zero bytes in it gives -1, and reading may go on past all such lines. */
int lines_next(struct lines *lines, char **text, struct error *err);
