#include "ctl/import/inventory.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/log.h"
#include "base/memory.h"
#include "base/store.h"
#include "base/text.h"
#include "protocol/control.h"

enum { FILES_MAX = 500000 };

void file_settle(struct file *file, enum fate fate)
{
    if (fate > file->fate)
        file->fate = fate;
}

bool files_share_folder(const struct file *a, const struct file *b)
{
    size_t length = (size_t)(basename(a->path) - a->path);
    return length == (size_t)(basename(b->path) - b->path) &&
           strncmp(a->path, b->path, length) == 0;
}

void inventory_name(struct inventory *inventory, struct file *file, unsigned line,
                    const char *format, ...)
{
    char reason[1024];
    va_list args;
    va_start(args, format);
    vsnprintf(reason, sizeof reason, format, args);
    va_end(args);

    struct text place = {""};
    if (line)
        place = text_printf(":%u", line);
    char *problem = memory_printf("%s%s: %s", file->path, place.chars, reason);
    json_t *text = control_text(problem); /* a name may be in any encoding */
    log_warning("%s", json_string_value(text));
    json_array_append_new(inventory->problems, text);
    free(problem);
    file_settle(file, FATE_NAMED);
}

static struct file *add_file(struct inventory *inventory, const char *path)
{
    inventory->files = memory_grow(inventory->files, inventory->count, sizeof *inventory->files);
    json_object_set_new_nocheck(inventory->by_path, path,
                                json_integer((json_int_t)inventory->count));
    struct file *file = &inventory->files[inventory->count++];
    *file = (struct file){.path = memory_printf("%s", path)};
    file->role = role_of(path, &file->why);
    return file;
}

static bool leads_into(const char *link, const char *root)
{
    char *target = realpath(link, NULL);
    size_t length = strlen(root);
    bool is_within = target && strncmp(target, root, length) == 0 &&
                     (target[length] == '/' || target[length] == '\0');
    free(target);
    return is_within;
}

/* A link to a file counts as that file. One to a folder elsewhere may be to a pool of work that
 * other programs still use. */
static void list_link(struct inventory *inventory, FTS *tree, FTSENT *entry, const char *root,
                      const char *path)
{
    struct stat target;
    bool is_folder = stat(entry->fts_path, &target) == 0 && S_ISDIR(target.st_mode);
    if (!is_folder || role_folder_holds_saved_state(entry->fts_name))
        fts_set(tree, entry, FTS_FOLLOW);
    else if (!leads_into(entry->fts_path, root))
        inventory_name(inventory, add_file(inventory, path), 0,
                       "it links to a folder elsewhere; import that by itself, if it is wanted");
}

static void list_file(struct inventory *inventory, const FTSENT *entry, const char *path)
{
    struct file *file = add_file(inventory, path);
    if (entry->fts_info == FTS_F)
        file->status = *entry->fts_statp;
    else if (entry->fts_info != FTS_DNR && file->role == ROLE_NO_WORK)
        file_settle(file, FATE_NO_WORK);
    else if (entry->fts_info == FTS_SLNONE)
        inventory_name(inventory, file, 0, "it links to something that is not there");
    else if (entry->fts_info == FTS_DEFAULT)
        inventory_name(inventory, file, 0, "it is not a plain file, and was not read");
    else
        inventory_name(inventory, file, 0, "%s", strerror(entry->fts_errno));
}

static int compare_names(const FTSENT **a, const FTSENT **b)
{
    return strverscmp((*a)->fts_name, (*b)->fts_name);
}

static int list_tree(struct inventory *inventory, FTS *tree, const char *root, struct error *err)
{
    while (inventory->count <= FILES_MAX) {
        errno = 0;
        FTSENT *entry = fts_read(tree);
        if (!entry && errno)
            return error_set(err, ERROR_INPUT, "%s", strerror(errno));
        if (!entry)
            return 0;
        const char *path = entry->fts_path + strlen(root);
        path += strspn(path, "/");

        switch (entry->fts_info) {
        case FTS_D:
            if (*path && role_folder_holds_no_work(entry->fts_name))
                fts_set(tree, entry, FTS_SKIP);
            break;
        case FTS_DP:
        case FTS_DC: /* a link to a folder that is being listed */
            break;
        case FTS_SL:
            list_link(inventory, tree, entry, root, path);
            break;
        default:
            list_file(inventory, entry, *path ? path : ".");
        }
    }
    return error_set(err, ERROR_INPUT, "it holds more than the limit of %d files", FILES_MAX);
}

int inventory_list(struct inventory *inventory, const char *folder, struct error *err)
{
    *inventory = (struct inventory){
        .dir = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC),
        .by_path = json_object(),
        .problems = json_array(),
    };
    char *root = NULL;
    if (inventory->dir >= 0)
        root = realpath(folder, NULL);
    FTS *tree = NULL;
    if (root)
        tree = fts_open((char *[]){root, NULL}, FTS_PHYSICAL | FTS_NOCHDIR, compare_names);

    int rc = 0;
    if (!tree)
        rc = error_set(err, ERROR_INPUT, "open %s: %s", folder, strerror(errno));
    else if (list_tree(inventory, tree, root, err) < 0)
        rc = error_context(err, "list %s", folder);
    if (tree)
        fts_close(tree);
    free(root);
    return rc;
}

void inventory_free(struct inventory *inventory)
{
    for (size_t i = 0; i < inventory->count; i++)
        free(inventory->files[i].path);
    free(inventory->files);
    json_decref(inventory->by_path);
    json_decref(inventory->problems);
    if (inventory->dir >= 0)
        close(inventory->dir);
}

struct file *inventory_next(const struct inventory *inventory, enum role role,
                            struct file *previous)
{
    size_t i = previous ? (size_t)(previous - inventory->files) + 1 : 0;
    for (; i < inventory->count; i++)
        if (inventory->files[i].role == role && inventory->files[i].status.st_size > 0)
            return &inventory->files[i];
    return NULL;
}

struct file *inventory_find(const struct inventory *inventory, const char *path)
{
    const json_t *index = json_object_get(inventory->by_path, path);
    return index ? &inventory->files[json_integer_value(index)] : NULL;
}

void inventory_assign(struct inventory *inventory, const char *name, enum role role)
{
    for (size_t i = 0; i < inventory->count; i++) {
        struct file *file = &inventory->files[i];
        bool has_role = file->role != ROLE_UNUSABLE && file->role != ROLE_NO_WORK;
        if (!has_role && strcmp(basename(file->path), name) == 0)
            file->role = role;
    }
}

bool file_lies_in(const struct file *file, const char *folder_name)
{
    const char *end = basename(file->path) - 1;
    if (end < file->path)
        return false;
    const char *start = end;
    while (start > file->path && start[-1] != '/')
        start--;
    size_t length = (size_t)(end - start);
    return length == strlen(folder_name) && strncmp(start, folder_name, length) == 0;
}

char *inventory_read(struct inventory *inventory, struct file *file, size_t limit, size_t *size)
{
    struct error err;
    char *bytes = store_read(inventory->dir, file->path, limit, size, &err);
    if (!bytes && err.kind == ERROR_SYSTEM)
        inventory_name(inventory, file, 0, "%s", strerror(err.code));
    else if (!bytes)
        inventory_name(inventory, file, 0, "it is above the limit of %s",
                       text_size((double)limit).chars);
    return bytes;
}

FILE *inventory_open(struct inventory *inventory, struct file *file)
{
    int fd = openat(inventory->dir, file->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    FILE *stream = fd < 0 ? NULL : fdopen(fd, "r");
    if (!stream)
        inventory_name(inventory, file, 0, "%s", strerror(errno));
    return stream;
}

void inventory_read_lines(struct inventory *inventory, struct file *file, size_t limit,
                          void (*visit)(void *data, unsigned number, char *text), void *data)
{
    struct lines lines = {0};
    char *bytes = inventory_read(inventory, file, limit, &lines.size);
    if (!bytes)
        return;
    lines_decode(&bytes, &lines.size);
    lines.rest = bytes;
    struct error err;
    char *text = NULL;
    for (int rc; (rc = lines_next(&lines, &text, &err)) != 0;) {
        if (rc < 0) {
            inventory_name(inventory, file, lines.number, "%s", err.text);
            continue;
        }
        visit(data, lines.number, text);
        free(text);
    }
    free(bytes);
}

static bool has_changed(const struct inventory *inventory, const struct file *file)
{
    struct stat now;
    if (fstatat(inventory->dir, file->path, &now, 0) < 0)
        return true;
    return now.st_size != file->status.st_size ||
           now.st_mtim.tv_sec != file->status.st_mtim.tv_sec ||
           now.st_mtim.tv_nsec != file->status.st_mtim.tv_nsec;
}

bool inventory_starts_with(const struct inventory *inventory, const struct file *file,
                           const char *magic)
{
    char start[32] = "";
    int fd = openat(inventory->dir, file->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return false;
    ssize_t size = read(fd, start, sizeof start - 1);
    close(fd);
    return size > 0 && strncmp(start, magic, strlen(magic)) == 0;
}

static bool holds_no_work(struct inventory *inventory, struct file *file)
{
    if (file->role == ROLE_NO_WORK || file->status.st_size == 0)
        return true;
    return file->role == ROLE_UNUSABLE && inventory_starts_with(inventory, file, ELFMAG);
}

void inventory_close(struct inventory *inventory)
{
    for (size_t i = 0; i < inventory->count; i++) {
        struct file *file = &inventory->files[i];
        if (file->fate == FATE_NAMED)
            continue;
        if (file->role != ROLE_NO_WORK && has_changed(inventory, file))
            inventory_name(inventory, file, 0,
                           "it changed meanwhile; stop the other program, and import again");
        else if (holds_no_work(inventory, file))
            file_settle(file, FATE_NO_WORK);
        else if (file->fate == FATE_OPEN)
            inventory_name(inventory, file, 0, "%s", file->why ? file->why : "it was not taken");
    }
}
