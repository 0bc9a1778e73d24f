#include "protocol/parcel.h"

#include <fnmatch.h>
#include <string.h>

#include "base/text.h"

#define NAME "[a-z]*([a-z0-9_.-])"

enum { PATH_LENGTH_MAX = 60 };

const struct record_format parcel_label_format = {"export", 1, 4 << 20};

static bool is_like(const char *path, const char *pattern)
{
    return fnmatch(pattern, path, FNM_EXTMATCH) == 0;
}

bool parcel_carries(const char *path)
{
    if (strlen(path) > PATH_LENGTH_MAX || !is_like(path, "?(" NAME "/)" NAME))
        return false;
    return !is_like(path, "@(job*|result*|proof|upload|" PARCEL_LABEL "|*.new|*.bad)");
}

bool parcel_path_is_residue(const char *path)
{
    return text_starts_with(path, "residues/");
}

int parcel_open_parent(int dir, const char *path, struct error *err)
{
    const char *slash = strchr(path, '/');
    if (!slash)
        return store_open_directory(dir, ".", err);
    return store_open_directory(dir, text_printf("%.*s", (int)(slash - path), path).chars, err);
}
