#include "daemon/control/import_receipts.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/store.h"
#include "protocol/md5.h"

#define FOLDER "imported"

struct listing {
    int dir;
    json_t *receipts;
};

static bool is_md5(const char *text)
{
    return strlen(text) == MD5_DIGITS && text_is_made_of(text, "0123456789abcdef");
}

static int open_for(const struct state *state, const char *md5, struct error *err)
{
    if (!is_md5(md5))
        return error_set(err, ERROR_INPUT, "\"md5\" is 32 hex digits in lower case");
    return store_open_directory(state->dir, FOLDER, err);
}

static int list_one(void *data, const char *name, struct error *err)
{
    struct listing *listing = data;
    struct stat status;
    if (!is_md5(name))
        return 0;
    if (fstatat(listing->dir, name, &status, 0) < 0)
        return error_sys(err, errno, "read " FOLDER "/%s", name);
    json_object_set_new(listing->receipts, name, json_string(status.st_size ? "waiting" : "taken"));
    return 0;
}

json_t *import_receipts_list(const struct state *state, struct error *err)
{
    struct listing listing = {store_open_directory(state->dir, FOLDER, err)};
    if (listing.dir < 0)
        return NULL;
    listing.receipts = json_object();
    int rc = store_list(listing.dir, list_one, &listing, err);
    close(listing.dir);
    if (rc == 0)
        return listing.receipts;
    json_decref(listing.receipts);
    return NULL;
}

int import_receipts_write(const struct state *state, const char *md5, struct error *err)
{
    int folder = open_for(state, md5, err);
    if (folder < 0)
        return -1;
    int rc = store_replace(folder, md5, NULL, NULL, 0, err);
    close(folder);
    return rc;
}

int import_receipts_keep_proof(const struct state *state, const char *md5, int dir,
                               const char *name, struct error *err)
{
    int folder = open_for(state, md5, err), rc = 0;
    if (folder < 0)
        return -1;
    if (renameat(dir, name, folder, md5) < 0 || fsync(folder) < 0)
        rc = error_sys(err, errno, "write " FOLDER "/%s", md5);
    close(folder);
    return rc;
}

int import_receipts_lend_proof(const struct state *state, const char *md5, int dir,
                               const char *name, struct error *err)
{
    int folder = open_for(state, md5, err), rc = 0;
    if (folder < 0)
        return -1;
    if (linkat(folder, md5, dir, name, 0) < 0 || fsync(dir) < 0)
        rc = error_sys(err, errno, "link " FOLDER "/%s", md5);
    close(folder);
    return rc;
}
