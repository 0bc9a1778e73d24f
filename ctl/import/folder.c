#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "ctl/import/import.h"

static bool matches_any(const char *name, const char *const *patterns)
{
    while (*patterns && fnmatch(*patterns, name, FNM_CASEFOLD) != 0)
        patterns++;
    return *patterns != NULL;
}

json_t *import_find(struct import *import, const char *folder, const char *const *patterns,
                    struct error *err)
{
    struct dirent **entries = NULL;
    int count = scandirat(import->dir, folder, &entries, NULL, versionsort);
    if (count < 0 && errno != ENOENT && errno != ENOTDIR) {
        error_sys(err, errno, "list %s", folder);
        return NULL;
    }
    json_t *paths = json_array();
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        if (matches_any(name, patterns))
            json_array_append_new(paths, strcmp(folder, ".") == 0
                                             ? json_string(name)
                                             : json_sprintf("%s/%s", folder, name));
        free(entries[i]);
    }
    free(entries);
    return paths;
}

void import_problem(struct import *import, const char *format, ...)
{
    char text[1024];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    log_warning("%s", text);
    json_array_append_new(import->problems, control_text(text));
}

int import_forgive(struct import *import, const char *path, const struct error *err)
{
    if (err->kind != ERROR_INPUT && err->kind != ERROR_DAMAGED)
        return -1;
    import_problem(import, "%s: %s", path, err->text);
    return 0;
}
