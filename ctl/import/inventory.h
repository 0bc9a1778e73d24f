/* inventory.h: every file under the folder that is being imported, and what has become of it.
 *
 * A file starts out open. Whatever is still open at the end is named as a problem, so that no file
 * is passed over merely because nothing looked for it. */
#pragma once

#include <jansson.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/lines.h"
#include "ctl/import/roles.h"

/* A file's fate only ever moves down this list. */
enum fate {
    FATE_OPEN,
    FATE_NO_WORK, /* it holds nothing that is still needed */
    FATE_TAKEN,   /* the daemon has all its work */
    FATE_NAMED,   /* the user has been told of a problem with it */
};

struct file {
    char *path; /* within the folder */
    enum role role;
    const char *why; /* what to say if it stays open */
    enum fate fate;
    struct stat status; /* when it was listed */
};

struct inventory {
    int dir;
    struct file *files; /* folder by folder, in the order of their names */
    size_t count;
    json_t *by_path;  /* their indices */
    json_t *problems; /* a list of all that has been told */
};

/* Fails with ERROR_INPUT. Free the inventory in either case. */
int inventory_list(struct inventory *inventory, const char *folder, struct error *err);
void inventory_free(struct inventory *inventory);

/* The next file of that role that is not empty. `previous` is NULL at the start. */
struct file *inventory_next(const struct inventory *inventory, enum role role,
                            struct file *previous);

/* NULL if there is none. */
struct file *inventory_find(const struct inventory *inventory, const char *path);

/* Gives the role to the files of this name, which the other program's settings have chosen. */
void inventory_assign(struct inventory *inventory, const char *name, enum role role);

/* Tells the user of a problem with the file, or with a line of it if `line` is not 0. */
PRINTF_LIKE(4)
void inventory_name(struct inventory *inventory, struct file *file, unsigned line,
                    const char *format, ...);

/* These name a file that cannot be read, and return NULL. The caller frees or closes the rest. */
char *inventory_read(struct inventory *inventory, struct file *file, size_t limit, size_t *size);
FILE *inventory_open(struct inventory *inventory, struct file *file);

/* False if it cannot be read. `magic` is a few bytes. */
bool inventory_starts_with(const struct inventory *inventory, const struct file *file,
                           const char *magic);

/* Calls `visit` for each line that is not blank. */
void inventory_read_lines(struct inventory *inventory, struct file *file, size_t limit,
                          void (*visit)(void *data, unsigned number, char *text), void *data);

/* Names the files that are still open, and those that have changed since they were listed. */
void inventory_close(struct inventory *inventory);

void file_settle(struct file *file, enum fate fate);
bool files_share_folder(const struct file *a, const struct file *b);
bool file_lies_in(const struct file *file, const char *folder_name);
