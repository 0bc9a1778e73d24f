#include "daemon/folder/etiquette.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/store.h"
#include "base/text.h"

static const char mark[] = "owld\n";

static struct text lock_name(const char *name)
{
    return text_printf("%s.lck", name);
}

static bool is_ours(int dir, const char *lock)
{
    size_t size = 0;
    char *text = store_read(dir, lock, sizeof mark, &size, &(struct error){0});
    bool has_mark = text && strcmp(text, mark) == 0;
    free(text);
    return has_mark;
}

int etiquette_lock(int dir, const char *name, struct error *err)
{
    const struct text lock = lock_name(name);
    const struct iovec content = {(void *)mark, strlen(mark)};
    if (store_create(dir, lock.chars, &content, 1, err) == 0)
        return 1;
    if (err->code == EEXIST)
        return is_ours(dir, lock.chars);
    if (err->code == ENOSPC || err->code == EDQUOT) /* it may have been made, but not marked */
        etiquette_unlock(dir, name);
    return -1;
}

void etiquette_unlock(int dir, const char *name)
{
    unlinkat(dir, lock_name(name).chars, 0);
}

/* It fails for another's file, or on a file system without modes, where it is not needed. */
void etiquette_share(int dir, const char *name)
{
    struct stat folder, file;
    if (fstat(dir, &folder) < 0 || fstatat(dir, name, &file, 0) < 0)
        return;
    mode_t mask = S_ISDIR(file.st_mode) ? S_ISGID | 0777 : 0666;
    fchmodat(dir, name, folder.st_mode & mask, 0);
}
