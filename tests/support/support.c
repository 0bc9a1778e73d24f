#include "tests/support/support.h"

#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/store.h"

static struct device *device;
static char scratch[] = "/tmp/owld-test-XXXXXX";

struct device *test_device(void)
{
    if (!device) {
        size_t count = 0;
        struct device_info *list = devices_discover(&count), first = list[0];
        free(list);
        assert_true(count > 0);
        struct error err;
        assert_ok(device = device_open(&first, NULL, &err), &err);
    }
    return device;
}

static void remove_scratch(void)
{
    struct error ignored;
    store_remove(AT_FDCWD, scratch, &ignored);
}

int test_directory(const char **path)
{
    static char paths[16][sizeof scratch + 16];
    static unsigned count;
    if (count == 0) {
        assert_non_null(mkdtemp(scratch));
        atexit(remove_scratch);
    }
    char *made = paths[count % 16];
    snprintf(made, sizeof *paths, "%s/%u", scratch, count++);
    if (path)
        *path = made;

    struct error err;
    int parent = open(scratch, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    int dir = store_open_directory(parent, made + sizeof scratch, &err);
    close(parent);
    assert_ok(dir >= 0, &err);
    return dir;
}

const char *test_shared_path(const char *name)
{
    static char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/../shared/%s", SOURCE_DIR, name);
    if (access(path, R_OK) < 0)
        skip();
    return path;
}

FILE *test_shared_file(const char *name)
{
    FILE *file = fopen(test_shared_path(name), "rb");
    assert_non_null(file);
    return file;
}
