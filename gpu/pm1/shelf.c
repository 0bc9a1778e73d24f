/* Each file's name spells its label, so one listing tells all that the shelf holds. */
#include "gpu/pm1/shelf.h"

#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/field.h"
#include "base/memory.h"
#include "base/store.h"
#include "base/text.h"
#include "gpu/checked/checkpoint.h"

#define FOLDER "stage1"

enum { DISK_BLOCK = 4096, HEADER_BYTES = 256 };

struct shelf {
    pthread_mutex_t lock;
    int state_dir;
    int dir; /* -1 until the folder has been listed */
    struct shelf_label *labels;
    size_t count;
};

struct shelf *shelf_new(int state_dir)
{
    struct shelf *shelf = memory_new(1, sizeof *shelf);
    *shelf = (struct shelf){PTHREAD_MUTEX_INITIALIZER, state_dir, -1};
    return shelf;
}

void shelf_free(struct shelf *shelf)
{
    if (shelf->dir >= 0)
        close(shelf->dir);
    free(shelf->labels);
    free(shelf);
}

static struct text name_of(const struct shelf_label *label)
{
    return text_printf("M%" PRIu64 "-%" PRIu64 "-%" PRIu64 "%s", label->exponent, label->b1,
                       label->b2, label->is_imported ? "-imported" : "");
}

static bool parse_name(const char *name, struct shelf_label *label)
{
    uint64_t numbers[3] = {0};
    char *rest = (char *)name;
    for (size_t i = 0; i < COUNT_OF(numbers) && *rest; i++)
        numbers[i] = strtoull(rest + 1, &rest, 10);
    *label = (struct shelf_label){numbers[0], numbers[1], numbers[2], *rest != '\0'};
    return strcmp(name, name_of(label).chars) == 0;
}

static uint64_t size_of(const struct shelf_label *label)
{
    uint64_t residues = label->b2 > label->b1 ? 2 : 1;
    return roundup(residues * (label->exponent / 8) + HEADER_BYTES, DISK_BLOCK);
}

static bool goes_further(const struct shelf_label *a, const struct shelf_label *b)
{
    if (a->b1 != b->b1)
        return a->b1 > b->b1;
    if (a->b2 != b->b2)
        return a->b2 > b->b2;
    return b->is_imported && !a->is_imported;
}

static void add_label(struct shelf *shelf, const struct shelf_label *label)
{
    shelf->labels = memory_resize(shelf->labels, shelf->count + 1, sizeof *label);
    shelf->labels[shelf->count++] = *label;
}

static int list_file(void *data, const char *name, struct error *err)
{
    struct shelf *shelf = data;
    struct shelf_label label;
    if (parse_name(name, &label))
        add_label(shelf, &label);
    else if (strstr(name, ".new")) /* a crash cut its writing short */
        return store_remove(shelf->dir, name, err);
    return 0;
}

static void forget_folder(struct shelf *shelf)
{
    if (shelf->dir >= 0)
        close(shelf->dir);
    shelf->dir = -1;
    shelf->count = 0;
}

static int open_folder(struct shelf *shelf, struct error *err)
{
    if (shelf->dir >= 0 && faccessat(shelf->state_dir, FOLDER, F_OK, 0) == 0)
        return 0;
    forget_folder(shelf);
    shelf->dir = store_open_directory(shelf->state_dir, FOLDER, err);
    if (shelf->dir >= 0 && store_list(shelf->dir, list_file, shelf, err) == 0)
        return 0;
    forget_folder(shelf);
    return -1;
}

/* The labels stay in the order in which they came. */
static void drop_label(struct shelf *shelf, size_t at)
{
    shelf->count--;
    memmove(shelf->labels + at, shelf->labels + at + 1,
            (shelf->count - at) * sizeof *shelf->labels);
}

static int discard(struct shelf *shelf, size_t at, struct error *err)
{
    if (store_remove(shelf->dir, name_of(&shelf->labels[at]).chars, err) < 0)
        return -1;
    drop_label(shelf, at);
    return 0;
}

/* A crash can leave two for one exponent, and the user may have deleted any. */
static const struct shelf_label *find_furthest(const struct shelf *shelf, uint64_t exponent)
{
    const struct shelf_label *best = NULL;
    for (size_t i = 0; i < shelf->count; i++) {
        const struct shelf_label *label = &shelf->labels[i];
        if (label->exponent != exponent || (best && !goes_further(label, best)))
            continue;
        if (faccessat(shelf->dir, name_of(label).chars, F_OK, 0) == 0)
            best = label;
    }
    return best;
}

int shelf_find(struct shelf *shelf, uint64_t exponent, struct shelf_label *label, struct error *err)
{
    pthread_mutex_lock(&shelf->lock);
    int rc = open_folder(shelf, err);
    const struct shelf_label *best = find_furthest(shelf, exponent);
    if (best) {
        *label = *best;
        rc = 1;
    }
    pthread_mutex_unlock(&shelf->lock);
    return rc;
}

static int read_file(const struct shelf *shelf, const char *name, mpz_t y, mpz_t product,
                     struct error *err)
{
    struct snapshot *snapshot = snapshot_read(shelf->dir, name, err);
    if (!snapshot)
        return -1;
    int rc = 0;
    if (field_is(snapshot->fields, "name", name)) {
        mpz_swap(y, snapshot->numbers[0]);
        mpz_swap(product, snapshot->numbers[1]);
    } else {
        rc = error_set(err, ERROR_DAMAGED, "%s was saved under another name", name);
    }
    snapshot_free(snapshot);
    return rc;
}

int shelf_read(struct shelf *shelf, const struct shelf_label *label, mpz_t y, mpz_t product,
               struct error *err)
{
    pthread_mutex_lock(&shelf->lock);
    int rc = read_file(shelf, name_of(label).chars, y, product, err);
    if (rc < 0 && err->kind == ERROR_DAMAGED)
        store_remove(shelf->dir, name_of(label).chars, &(struct error){0});
    pthread_mutex_unlock(&shelf->lock);
    return rc;
}

int shelf_remove(struct shelf *shelf, const struct shelf_label *label, struct error *err)
{
    pthread_mutex_lock(&shelf->lock);
    int rc = store_remove(shelf->dir, name_of(label).chars, err);
    pthread_mutex_unlock(&shelf->lock);
    return rc;
}

static void forget_deleted(struct shelf *shelf)
{
    for (size_t i = shelf->count; i-- > 0;)
        if (faccessat(shelf->dir, name_of(&shelf->labels[i]).chars, F_OK, 0) < 0)
            drop_label(shelf, i);
}

static bool gives_way(const struct shelf_label *kept, const struct shelf_label *newcomer)
{
    if (kept->exponent == newcomer->exponent)
        return true;
    return !kept->is_imported && (newcomer->is_imported || kept->b1 <= newcomer->b1);
}

static bool fits_beside_all(const struct shelf *shelf, const struct shelf_label *newcomer,
                            uint64_t budget)
{
    uint64_t size = size_of(newcomer);
    for (size_t i = 0; i < shelf->count; i++)
        if (shelf->labels[i].exponent != newcomer->exponent)
            size += size_of(&shelf->labels[i]);
    return size <= budget;
}

static bool has_room(const struct shelf *shelf, const struct shelf_label *newcomer, uint64_t budget)
{
    uint64_t size = size_of(newcomer);
    for (size_t i = 0; i < shelf->count; i++)
        if (!gives_way(&shelf->labels[i], newcomer))
            size += size_of(&shelf->labels[i]);
    return size <= budget;
}

/* The newcomer has room, and is not yet listed. */
static int make_way(struct shelf *shelf, const struct shelf_label *newcomer, uint64_t budget,
                    struct error *err)
{
    uint64_t size = size_of(newcomer);
    for (size_t i = shelf->count; i-- > 0;) {
        const struct shelf_label *label = &shelf->labels[i];
        if (label->exponent != newcomer->exponent)
            size += size_of(label);
        else if (!goes_further(newcomer, label)) /* its file had gone, and may now be this one */
            drop_label(shelf, i);
        else if (discard(shelf, i, err) < 0)
            return -1;
    }
    while (size > budget) {
        const struct shelf_label *least = NULL;
        for (size_t i = 0; i < shelf->count; i++)
            if (!shelf->labels[i].is_imported && (!least || shelf->labels[i].b1 < least->b1))
                least = &shelf->labels[i];
        if (!least)
            break;
        size -= size_of(least);
        if (discard(shelf, (size_t)(least - shelf->labels), err) < 0)
            return -1;
    }
    return 0;
}

/* Returns 1 if the newcomer is wanted and has room, 0 if it is not wanted, or -1. */
static int admit(struct shelf *shelf, const struct shelf_label *label, uint64_t budget,
                 struct error *err)
{
    if (open_folder(shelf, err) < 0)
        return -1;
    const struct shelf_label *kept = find_furthest(shelf, label->exponent);
    if (kept && !goes_further(label, kept))
        return 0;
    if (!fits_beside_all(shelf, label, budget))
        forget_deleted(shelf);
    if (!has_room(shelf, label, budget))
        return error_set(err, ERROR_INPUT,
                         "kept P-1 may take %s, which leaves no room for it; raise pm1_keep, or "
                         "free some disk space",
                         text_size((double)budget).chars);
    return 1;
}

int shelf_would_take(struct shelf *shelf, const struct shelf_label *label, uint64_t budget,
                     struct error *err)
{
    pthread_mutex_lock(&shelf->lock);
    int rc = admit(shelf, label, budget, err);
    pthread_mutex_unlock(&shelf->lock);
    return rc;
}

static int put(struct shelf *shelf, const struct shelf_label *label,
               const struct snapshot *snapshot, uint64_t budget, struct error *err)
{
    const int admitted = admit(shelf, label, budget, err);
    if (admitted <= 0)
        return admitted;
    if (snapshot_write(snapshot, shelf->dir, name_of(label).chars, NULL, err) < 0)
        return -1;
    int rc = make_way(shelf, label, budget, err);
    add_label(shelf, label);
    return rc < 0 ? -1 : 1;
}

int shelf_put(struct shelf *shelf, const struct shelf_label *label, const mpz_t y,
              const mpz_t product, uint64_t budget, struct error *err)
{
    struct snapshot *snapshot = snapshot_new(json_pack("{ss}", "name", name_of(label).chars));
    mpz_set(snapshot->numbers[0], y);
    mpz_set_ui(snapshot->numbers[1], 1);
    if (label->b2 > label->b1)
        mpz_set(snapshot->numbers[1], product);
    pthread_mutex_lock(&shelf->lock);
    int rc = put(shelf, label, snapshot, budget, err);
    pthread_mutex_unlock(&shelf->lock);
    snapshot_free(snapshot);
    return rc;
}
