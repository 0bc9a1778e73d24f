/* state.h: the state directory, which has one owner. Calls block on the disk, and any thread may
 * make them. docs/internals/stored-formats.md describes what it holds. */
#pragma once

#include "base/text.h"
#include "daemon/jobs/ids.h"
#include "daemon/jobs/job.h"

struct state {
    char *path;
    int dir; /* others may keep their own records here */
    int lock, notices;
    int trays[TRAY_COUNT];
    struct shelf *shelf; /* of gpu/pm1/shelf.h */
};

/* What brings a job's folder up to date. Applying it again, as after a failure, does no harm. */
struct job_change {
    uint64_t id;
    enum tray from, to;    /* `from` follows the folder; moving it to TRAY_SCRATCH deletes it */
    json_t *fields;        /* to save first, or NULL */
    bool tidy, keep_proof; /* delete the files that the work left, but for the proof */
    json_t *notice;        /* to keep until it is acknowledged, or NULL */
    json_t *hook_events;   /* an array, to keep until the hook has heard them; or NULL */

    /* A finished job to add before all else, or NULL. */
    struct job_change *forerunner;
};

/* Creates the directory if need be, and takes its lock, which dies with the process. */
struct state *state_open(const char *path, struct error *err);
void state_unlock(struct state *state);
void state_close(struct state *state);

struct text state_folder_name(uint64_t id);
const char *state_tray_name(enum tray tray);

/* TRAY_SCRATCH if there is none. */
enum tray state_tray_named(const char *name);

bool state_has_folder(const struct state *state, enum tray tray, uint64_t id);

/* Whether the job's folder has a checkpoint, as an imported one may before it starts. */
bool state_has_work(const struct state *state, enum tray tray, uint64_t id);

/* As work_saved_results, for the job's folder. */
size_t state_read_saved_results(const struct state *state, const struct job *job,
                                struct result results[WORK_MAX_RESULTS]);

/* A test's residues at round iterations, or NULL if it has none that can be read. */
json_t *state_read_milestones(const struct state *state, enum tray tray, uint64_t id);

/* Unix times, each infinite where the file system does not tell. */
struct job_dates {
    double created; /* its folder */
    double saved;   /* its record, last */
};

struct job_dates state_job_dates(const struct state *state, const struct job *job);

/* Whether someone has deleted the directory, or a tray of it, from under the daemon. */
bool state_is_deleted(const struct state *state);

/* The path of a job's folder, or of a file in it. The caller frees it. */
char *state_path(const struct state *state, enum tray tray, uint64_t id, const char *file);

/* In ascending order. The caller frees the ids. */
int state_list(const struct state *state, enum tray tray, struct id_list *list, struct error *err);

struct job *state_load_job(const struct state *state, enum tray tray, uint64_t id,
                           struct error *err);

/* Creates and opens the folder that the job `id` will have, for files that it is to start with.
 * If the job is never added, the next start-up removes it. */
int state_open_scratch(const struct state *state, uint64_t id, struct error *err);

/* It creates nothing, as the job may have been removed meanwhile. */
int state_open_running(const struct state *state, uint64_t id, struct error *err);

int state_apply(const struct state *state, struct job_change *change, struct error *err);

/* Applies changes that lead out of TRAY_SCRATCH: all of them, or none. */
int state_add(const struct state *state, struct job_change *changes, size_t count,
              struct error *err);

/* Deletes a job's folder, all at once, but not durably until the tray is synced. */
int state_discard(const struct state *state, enum tray tray, uint64_t id, struct error *err);

int state_sync_tray(const struct state *state, enum tray tray, struct error *err);
