#include "daemon/jobs/state.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/record.h"
#include "daemon/report/pending.h"
#include "gpu/pm1/shelf.h"

#define JOB_FILE "job"

/* From this many new jobs on, one sync of the whole file system beats three for each job. */
enum { BULK_JOBS = 200 };

static const struct record_format job_format = {"job", 1, 1 << 20};

static const char *const tray_names[TRAY_COUNT] = {"scratch",  "queued",  "running", "finished",
                                                   "reported", "refused", "withheld"};

struct text state_folder_name(uint64_t id)
{
    return text_printf("%" PRIu64, id);
}

const char *state_tray_name(enum tray tray)
{
    return tray_names[tray];
}

enum tray state_tray_named(const char *name)
{
    for (size_t tray = 0; tray < TRAY_COUNT; tray++)
        if (strcmp(name, tray_names[tray]) == 0)
            return (enum tray)tray;
    return TRAY_SCRATCH;
}

bool state_has_folder(const struct state *state, enum tray tray, uint64_t id)
{
    return faccessat(state->trays[tray], state_folder_name(id).chars, F_OK, 0) == 0;
}

static int note_work(void *has_work, const char *name, struct error *err)
{
    (void)err;
    bool is_the_daemons = strncmp(name, JOB_FILE, strlen(JOB_FILE)) == 0;
    *(bool *)has_work |= !is_the_daemons && strcmp(name, WORK_CERT_START_FILE) != 0;
    return 0;
}

static int open_folder(const struct state *state, enum tray tray, uint64_t id)
{
    const struct text name = state_folder_name(id);
    return openat(state->trays[tray], name.chars, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

size_t state_read_saved_results(const struct state *state, const struct job *job,
                                struct result results[WORK_MAX_RESULTS])
{
    int dir = open_folder(state, job->sync.stored, job->id);
    if (dir < 0)
        return 0;
    size_t count = work_saved_results(dir, &job->line, results);
    close(dir);
    return count;
}

json_t *state_read_milestones(const struct state *state, enum tray tray, uint64_t id)
{
    int dir = open_folder(state, tray, id);
    if (dir < 0)
        return NULL;
    json_t *milestones = NULL;
    if (faccessat(dir, WORK_MILESTONES_FILE, F_OK, 0) == 0)
        milestones = work_read_milestones(dir, &(struct error){0});
    close(dir);
    return milestones;
}

bool state_has_work(const struct state *state, enum tray tray, uint64_t id)
{
    int dir = open_folder(state, tray, id);
    if (dir < 0)
        return false;
    bool has_work = false;
    store_list(dir, note_work, &has_work, &(struct error){0});
    close(dir);
    return has_work;
}

/* `which` is STATX_BTIME or STATX_MTIME. */
static double date_of(int dir, const char *name, unsigned which)
{
    struct statx status;
    if (statx(dir, name, 0, which, &status) < 0 || !(status.stx_mask & which))
        return INFINITY;
    struct statx_timestamp date = which == STATX_BTIME ? status.stx_btime : status.stx_mtime;
    if (date.tv_sec == 0)
        return INFINITY;
    return (double)date.tv_sec + 1e-9 * date.tv_nsec;
}

struct job_dates state_job_dates(const struct state *state, const struct job *job)
{
    const int tray = state->trays[job->sync.stored];
    const struct text record = text_printf("%" PRIu64 "/" JOB_FILE, job->id);
    return (struct job_dates){date_of(tray, state_folder_name(job->id).chars, STATX_BTIME),
                              date_of(tray, record.chars, STATX_MTIME)};
}

/* By name, as not every file system counts the links of a deleted folder as 0. */
bool state_is_deleted(const struct state *state)
{
    for (size_t tray = 0; tray < TRAY_COUNT; tray++)
        if (faccessat(state->dir, tray_names[tray], F_OK, 0) < 0 && errno == ENOENT)
            return true;
    return false;
}

/* Unlike flock's, this kind of lock is not inherited by a compiler that the driver starts. */
static int take_lock(struct state *state, struct error *err)
{
    struct flock whole = {.l_type = F_WRLCK};
    state->lock = store_open_file(state->dir, "lock", O_RDWR);
    if (state->lock < 0)
        return error_sys(err, errno, "open its lock");
    if (fcntl(state->lock, F_SETLK, &whole) == 0)
        return 0;
    if ((errno != EAGAIN && errno != EACCES) || fcntl(state->lock, F_GETLK, &whole) < 0)
        return error_sys(err, errno, "lock it");
    return error_set(err, ERROR_SYSTEM,
                     "another owld (process %d) is using it; stop that one, or give this one its "
                     "own --state-dir",
                     (int)whole.l_pid);
}

/* Only what owld could have made is removed, whatever directory it was pointed at. */
static int clear_scratch(const struct state *state, struct error *err)
{
    struct id_list list;
    int rc = state_list(state, TRAY_SCRATCH, &list, err);
    for (size_t i = 0; i < list.count && rc == 0; i++)
        rc = store_remove(state->trays[TRAY_SCRATCH], state_folder_name(list.ids[i]).chars, err);
    free(list.ids);
    return rc;
}

static int open_folders(struct state *state, struct error *err)
{
    state->dir = store_open_path(state->path, err);
    if (state->dir < 0 || take_lock(state, err) < 0)
        return -1;
    state->notices = store_open_directory(state->dir, "notices", err);
    if (state->notices < 0)
        return -1;
    for (size_t i = 0; i < TRAY_COUNT; i++) {
        state->trays[i] = store_open_directory(state->dir, tray_names[i], err);
        if (state->trays[i] < 0)
            return -1;
    }
    return clear_scratch(state, err);
}

struct state *state_open(const char *path, struct error *err)
{
    struct state *state = memory_new(1, sizeof *state);
    memset(state, -1, sizeof *state);
    state->path = memory_printf("%s", path);
    int rc = open_folders(state, err);
    state->shelf = shelf_new(state->dir);
    if (rc == 0)
        return state;

    error_context(err, "the state directory %s", path);
    state_close(state);
    return NULL;
}

void state_close(struct state *state)
{
    for (size_t i = 0; i < TRAY_COUNT; i++)
        close(state->trays[i]);
    close(state->notices);
    shelf_free(state->shelf);
    close(state->dir);
    state_unlock(state);
    free(state->path);
    free(state);
}

void state_unlock(struct state *state)
{
    close(state->lock);
    state->lock = -1;
}

char *state_path(const struct state *state, enum tray tray, uint64_t id, const char *file)
{
    if (!file)
        return memory_printf("%s/%s/%" PRIu64, state->path, tray_names[tray], id);
    return memory_printf("%s/%s/%" PRIu64 "/%s", state->path, tray_names[tray], id, file);
}

static int collect_id(void *data, const char *name, struct error *err)
{
    (void)err;
    struct id_list *list = data;
    size_t digits = strspn(name, "0123456789");
    if (name[digits] || *name == '0' || digits > 15)
        return 0;
    id_list_add(list, strtoull(name, NULL, 10));
    return 0;
}

int state_list(const struct state *state, enum tray tray, struct id_list *list, struct error *err)
{
    *list = (struct id_list){0};
    if (store_list(state->trays[tray], collect_id, list, err) < 0)
        return error_context(err, "%s", tray_names[tray]);
    id_list_sort(list);
    return 0;
}

struct job *state_load_job(const struct state *state, enum tray tray, uint64_t id,
                           struct error *err)
{
    struct record record;
    struct text name = text_printf("%s/%" PRIu64 "/" JOB_FILE, tray_names[tray], id);
    if (record_load(state->dir, name.chars, &job_format, &record, err) < 0)
        return NULL;
    struct job *job = job_from_json(record.fields, err);
    record_free(&record);
    if (!job) {
        error_context(err, "read %s", name.chars);
        return NULL;
    }
    job->id = id;
    job->tray = job->sync.stored = tray;
    return job;
}

int state_open_scratch(const struct state *state, uint64_t id, struct error *err)
{
    return store_open_directory(state->trays[TRAY_SCRATCH], state_folder_name(id).chars, err);
}

int state_open_running(const struct state *state, uint64_t id, struct error *err)
{
    int dir = open_folder(state, TRAY_RUNNING, id);
    if (dir < 0)
        return error_sys(err, errno, "open running/%" PRIu64, id);
    return dir;
}

struct tidying {
    int dir;
    bool keep_proof;
};

static int tidy_entry(void *data, const char *name, struct error *err)
{
    const struct tidying *tidying = data;
    if (strcmp(name, JOB_FILE) == 0 || strcmp(name, WORK_MILESTONES_FILE) == 0)
        return 0;
    if (tidying->keep_proof && strcmp(name, WORK_PROOF_FILE) == 0)
        return 0;
    return store_remove(tidying->dir, name, err);
}

/* Nothing is deleted until the record that makes it needless is durable. */
static int update_folder(const struct state *state, const struct job_change *change,
                         struct error *err)
{
    struct text name = state_folder_name(change->id);
    int dir = store_open_directory(state->trays[change->from], name.chars, err), rc = 0;
    if (dir < 0)
        return -1;
    if (change->fields)
        rc = record_save(dir, JOB_FILE, NULL, &job_format, change->fields, NULL, 0, err);
    if (rc == 0 && change->tidy)
        rc = store_list(dir, tidy_entry, &(struct tidying){dir, change->keep_proof}, err);
    if (rc == 0 && change->notice)
        rc = notice_store(state->notices, change->notice, err);
    if (rc == 0)
        rc = pending_store(state->dir, change->hook_events, err);
    close(dir);
    return rc;
}

static int move_folder(const struct state *state, struct job_change *change, enum tray to,
                       struct error *err)
{
    struct text name = state_folder_name(change->id);
    if (renameat(state->trays[change->from], name.chars, state->trays[to], name.chars) < 0)
        return error_sys(err, errno, "move %s/%s to %s", tray_names[change->from], name.chars,
                         tray_names[to]);
    change->from = to;
    return 0;
}

int state_sync_tray(const struct state *state, enum tray tray, struct error *err)
{
    if (fsync(state->trays[tray]) < 0)
        return error_sys(err, errno, "write %s", tray_names[tray]);
    return 0;
}

int state_apply(const struct state *state, struct job_change *change, struct error *err)
{
    if (change->forerunner && state_apply(state, change->forerunner, err) < 0)
        return -1;
    enum tray from = change->from, to = change->to;
    if (update_folder(state, change, err) < 0)
        return -1;
    if (from != to && move_folder(state, change, to, err) < 0)
        return -1;
    if (state_sync_tray(state, to, err) < 0)
        return -1;
    if (from != to && state_sync_tray(state, from, err) < 0)
        return -1;
    if (to != TRAY_SCRATCH)
        return 0;
    return store_remove(state->trays[TRAY_SCRATCH], state_folder_name(change->id).chars, err);
}

int state_discard(const struct state *state, enum tray tray, uint64_t id, struct error *err)
{
    if (move_folder(state, &(struct job_change){id, tray}, TRAY_SCRATCH, err) < 0)
        return -1;
    return store_remove(state->trays[TRAY_SCRATCH], state_folder_name(id).chars, err);
}

/* Makes the folder without waiting for the disk. */
static int draft_folder(const struct state *state, const struct job_change *change,
                        struct error *err)
{
    int scratch = state->trays[TRAY_SCRATCH];
    if (store_make_directory(scratch, state_folder_name(change->id).chars) < 0 && errno != EEXIST)
        return error_sys(err, errno, "create a job's folder");
    return record_create(scratch, text_printf("%" PRIu64 "/" JOB_FILE, change->id).chars,
                         &job_format, change->fields, err);
}

static int fill_folders(const struct state *state, const struct job_change *changes, size_t count,
                        struct error *err)
{
    bool in_bulk = count >= BULK_JOBS;
    int rc = 0;
    for (const struct job_change *change = changes; change < changes + count && rc == 0; change++) {
        if (in_bulk && !change->tidy && !change->notice)
            rc = draft_folder(state, change, err);
        else
            rc = update_folder(state, change, err);
    }
    if (rc == 0 && in_bulk && syncfs(state->dir) < 0)
        return error_sys(err, errno, "write the new jobs");
    return rc;
}

static int place_folders(const struct state *state, struct job_change *changes, size_t count,
                         struct error *err)
{
    bool is_touched[TRAY_COUNT] = {[TRAY_SCRATCH] = count > 0};
    for (size_t i = 0; i < count; i++) {
        if (move_folder(state, &changes[i], changes[i].to, err) < 0)
            return -1;
        is_touched[changes[i].to] = true;
    }
    for (size_t tray = TRAY_COUNT; tray-- > 0;)
        if (is_touched[tray] && state_sync_tray(state, (enum tray)tray, err) < 0)
            return -1;
    return 0;
}

int state_add(const struct state *state, struct job_change *changes, size_t count,
              struct error *err)
{
    if (fill_folders(state, changes, count, err) == 0 &&
        place_folders(state, changes, count, err) == 0)
        return 0;
    for (size_t i = 0; i < count; i++)
        state_discard(state, changes[i].from, changes[i].id, &(struct error){0});
    return -1;
}
