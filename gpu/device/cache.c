#include "gpu/device/cache.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <openssl/evp.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/log.h"
#include "base/memory.h"

#define SUFFIX ".owld-cache"

enum { MAX_ENTRIES = 1024, KEY_BYTES = 16 };

static const struct record_format format = {"cache", 1, 64 << 20};

/* Cards of one model share their entries, and a name may have one writer only. */
static pthread_mutex_t writing = PTHREAD_MUTEX_INITIALIZER;

int cache_open(const char *path)
{
    struct error err;
    int dir = store_open_path(path, &err);
    if (dir < 0)
        log_warning("no cache: %s; kernels will be built and tuned at each start", err.text);
    return dir;
}

struct cache_key cache_key(const struct device *device, const char *const *sources,
                           const char *detail)
{
    char *identity = memory_printf("%s\n%u\n%s\n%s", device->info.name, device->info.compute_units,
                                   device->info.driver, detail);
    unsigned char digest[EVP_MAX_MD_SIZE] = {0};
    EVP_MD_CTX *hash = EVP_MD_CTX_new();
    EVP_DigestInit(hash, EVP_sha256());
    EVP_DigestUpdate(hash, identity, strlen(identity) + 1);
    for (; *sources; sources++)
        EVP_DigestUpdate(hash, *sources, strlen(*sources));
    EVP_DigestFinal(hash, digest, NULL);
    EVP_MD_CTX_free(hash);
    free(identity);

    struct cache_key key;
    for (size_t i = 0; i < KEY_BYTES; i++)
        snprintf(key.name + 2 * i, sizeof key.name - 2 * i, "%02x" SUFFIX, digest[i]);
    return key;
}

bool cache_load(const struct device *device, const struct cache_key *key, struct record *record)
{
    struct error ignored;
    if (device->cache_dir < 0 ||
        record_load(device->cache_dir, key->name, &format, record, &ignored) < 0)
        return false;
    utimensat(device->cache_dir, key->name, NULL, 0);
    return true;
}

static int is_entry(const struct dirent *entry)
{
    return fnmatch("*" SUFFIX, entry->d_name, 0) == 0;
}

static void make_room(int dir)
{
    struct dirent **entries = NULL;
    int count = scandirat(dir, ".", &entries, is_entry, NULL), oldest = -1;
    time_t oldest_time = 0;
    for (int i = 0; count >= MAX_ENTRIES && i < count; i++) {
        struct stat status;
        if (fstatat(dir, entries[i]->d_name, &status, 0) == 0 &&
            (oldest < 0 || status.st_mtime < oldest_time))
            oldest = i, oldest_time = status.st_mtime;
    }
    if (oldest >= 0)
        unlinkat(dir, entries[oldest]->d_name, 0);
    for (int i = 0; i < count; i++)
        free(entries[i]);
    free((void *)entries);
}

void cache_save(const struct device *device, const struct cache_key *key, const json_t *fields,
                const struct iovec *body)
{
    if (device->cache_dir < 0)
        return;
    struct error err;
    pthread_mutex_lock(&writing);
    make_room(device->cache_dir);
    if (record_save(device->cache_dir, key->name, NULL, &format, fields, body, !!body, &err) < 0)
        log_debug("not cached: %s", err.text);
    pthread_mutex_unlock(&writing);
}
