#include "daemon/folder/worktodo.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "base/field.h"
#include "base/store.h"
#include "daemon/folder/etiquette.h"
#include "gpu/work.h"
#include "protocol/workfile.h"

#define ADD_FILE "worktodo.add"

struct rewriting {
    int dir;
    const json_t *finished;
    struct worktodo_news *news;
    FILE *kept; /* the new text */
    bool has_changed;
    unsigned worker; /* of the heading in force, which runs on into worktodo.add */

    /* Counts of the copies of each repeatable line: in all, if that is known, and so far. */
    const json_t *copies;
    json_t *passed;
};

static struct text fingerprint_of(int dir)
{
    static const char *const names[] = {WORKTODO_FILE, ADD_FILE};
    uLong sum = 0;
    for (size_t i = 0; i < 2; i++) {
        struct stat status = {0};
        fstatat(dir, names[i], &status, 0);
        const long long facts[] = {(long long)status.st_ino, status.st_size, status.st_ctim.tv_sec,
                                   status.st_ctim.tv_nsec};
        sum = crc32(sum, (const Bytef *)facts, sizeof facts);
    }
    return text_printf("%lx", sum);
}

static void note_bad_line(struct worktodo_news *news, const struct error *reason)
{
    if (news->bad_lines++ == 0)
        news->reason = *reason;
}

static json_t *key_of_copy(const char *spelling, json_int_t number)
{
    return number > 1 ? json_sprintf("%s #%lld", spelling, number) : json_string(spelling);
}

/* Copies are numbered from the end of the file and leave it from the front, so that those which
 * stay keep their numbers. Returns whether this one stays. */
static bool sift_copy(struct rewriting *rewriting, const char *spelling)
{
    json_int_t before = field_integer(rewriting->passed, spelling);
    json_int_t number = field_integer(rewriting->copies, spelling) - before;
    json_object_set_new(rewriting->passed, spelling, json_integer(before + 1));

    json_t *keys = rewriting->news->keys;
    json_t *key = key_of_copy(spelling, number), *previous = key_of_copy(spelling, number + 1);
    bool stays = !json_object_get(rewriting->finished, json_string_value(key)) ||
                 json_object_get(keys, json_string_value(previous));
    if (stays)
        json_object_set_new(keys, json_string_value(key), json_integer(rewriting->worker));
    json_decref(key);
    json_decref(previous);
    return stays;
}

/* Returns whether the line stays in the file. */
static bool sift_line(struct rewriting *rewriting, const char *text)
{
    struct workline line;
    struct error reason;
    rewriting->worker = workfile_worker(text, rewriting->worker);
    int rc = workline_parse(text, &line, &reason);
    if (rc == 0)
        return true;
    if (rc < 0 || !work_kind_for(&line, &reason)) {
        note_bad_line(rewriting->news, &reason);
        return true;
    }
    char key[WORKLINE_MAX];
    workline_format(&line, key);
    if (workline_is_repeatable(&line))
        return sift_copy(rewriting, key);
    if (!json_object_get(rewriting->finished, key)) {
        json_object_set_new(rewriting->news->keys, key, json_integer(rewriting->worker));
        return true;
    }
    /* AutoPrimeNet would take it for the start value of this number's next certification. */
    if (work_kind_of(line.type)->needs_start_value)
        unlinkat(rewriting->dir, worktodo_start_value_name(line.exponent).chars, 0);
    return false;
}

/* Returns 1 if the file is there, and 0 if not. */
static int sift_file(struct rewriting *rewriting, const char *name, struct error *err)
{
    struct lines lines = {0};
    char *bytes = store_read(rewriting->dir, name, WORKFILE_MAX, &lines.size, err);
    if (!bytes && err->kind == ERROR_SYSTEM && err->code == ENOENT)
        return 0;
    if (!bytes)
        return -1;
    lines_decode(&bytes, &lines.size);
    lines.rest = bytes;
    while (lines.size) {
        const char *start = lines.rest;
        char *text = NULL;
        struct error reason;
        int rc = lines_next(&lines, &text, &reason);
        if (rc < 0)
            note_bad_line(rewriting->news, &reason);
        if (rc > 0 && !sift_line(rewriting, text)) {
            rewriting->has_changed = true;
        } else {
            fwrite(start, 1, (size_t)(lines.rest - start), rewriting->kept);
            if (!lines.size && lines.rest[-1] != '\n')
                fputc('\n', rewriting->kept);
        }
        if (rc > 0)
            free(text);
    }
    free(bytes);
    return 1;
}

static int replace(int dir, const struct iovec *text, bool has_added, struct error *err)
{
    if (store_replace(dir, WORKTODO_FILE, NULL, text, 1, err) < 0)
        return -1;
    etiquette_share(dir, WORKTODO_FILE);
    if (!has_added)
        return 0;
    return store_remove(dir, ADD_FILE, err);
}

/* Makes the new text, which the caller frees. Returns 1 if there is a worktodo.add, and 0 if not.
 */
static int sift_files(struct rewriting *rewriting, struct iovec *text, struct error *err)
{
    rewriting->kept = open_memstream((char **)&text->iov_base, &text->iov_len);
    if (!rewriting->kept)
        return error_sys(err, errno, "read " WORKTODO_FILE);
    int rc = sift_file(rewriting, WORKTODO_FILE, err);
    if (rc >= 0)
        rc = sift_file(rewriting, ADD_FILE, err);
    if (fclose(rewriting->kept) != 0)
        rc = error_sys(err, errno, "read " WORKTODO_FILE);
    return rc;
}

/* Returns 1 if it has changed the files, and 0 if there was no need. */
static int rewrite(int dir, const json_t *finished, struct worktodo_news *news, struct error *err)
{
    struct iovec text = {0};
    json_t *copies = json_object();
    struct rewriting rewriting = {dir, finished, news, .passed = copies};
    int added = sift_files(&rewriting, &text, err);
    if (added >= 0 && json_object_size(copies)) { /* again, now that they are counted */
        free(text.iov_base);
        text = (struct iovec){0};
        json_object_clear(news->keys);
        news->bad_lines = 0;
        rewriting = (struct rewriting){dir, finished, news, .copies = copies, json_object()};
        added = sift_files(&rewriting, &text, err);
        json_decref(rewriting.passed);
    }
    json_decref(copies);

    int rc = added;
    bool is_due = rewriting.has_changed || added;
    if (rc >= 0 && is_due)
        rc = replace(dir, &text, added, err);
    free(text.iov_base);
    return rc < 0 ? -1 : is_due;
}

static enum worktodo_outcome update_locked(struct worktodo *worktodo, int dir,
                                           const json_t *finished, struct worktodo_news *news,
                                           struct error *err)
{
    news->keys = json_object();
    int has_rewritten = rewrite(dir, finished, news, err);
    if (has_rewritten < 0) {
        json_decref(news->keys);
        news->keys = NULL;
        return WORKTODO_FAILED;
    }
    if (has_rewritten) /* it is read once more, in case an editor came in between */
        worktodo->seen = fingerprint_of(dir);
    else
        worktodo->read = worktodo->seen;
    return WORKTODO_DONE;
}

static enum worktodo_outcome lock(int dir, const char *name, struct worktodo_news *news,
                                  struct error *err)
{
    int rc = etiquette_lock(dir, name, err);
    if (rc < 0)
        return WORKTODO_FAILED;
    if (rc > 0)
        return WORKTODO_DONE;
    news->locked = name;
    return WORKTODO_LOCKED;
}

enum worktodo_outcome worktodo_update(struct worktodo *worktodo, int dir, const json_t *finished,
                                      struct worktodo_news *news, struct error *err)
{
    const struct text fingerprint = fingerprint_of(dir);
    if (strcmp(fingerprint.chars, worktodo->seen.chars) != 0) {
        worktodo->seen = fingerprint;
        return WORKTODO_CHANGING;
    }
    if (strcmp(fingerprint.chars, worktodo->read.chars) == 0 && !json_object_size(finished))
        return WORKTODO_DONE;

    enum worktodo_outcome outcome = lock(dir, WORKTODO_FILE, news, err);
    if (outcome != WORKTODO_DONE)
        return outcome;
    outcome = lock(dir, ADD_FILE, news, err);
    if (outcome == WORKTODO_DONE) {
        outcome = update_locked(worktodo, dir, finished, news, err);
        etiquette_unlock(dir, ADD_FILE);
    }
    etiquette_unlock(dir, WORKTODO_FILE);
    return outcome;
}

struct text worktodo_start_value_name(uint64_t exponent)
{
    return text_printf("M%" PRIu64 ".cert", exponent);
}
