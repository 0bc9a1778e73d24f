/* import.h: the parts of owlctl import.
 *
 * owlctl reads the folder, with the user's own rights, and sends the daemon what it finds, a job at
 * a time. A damaged file or a refused line is a problem: it is told, and the import goes on. Any
 * other failure ends it, and running it again takes up what is left. */
#pragma once

#include "ctl/commands.h"
#include "protocol/foreign.h"

struct import {
    struct invocation *call;
    int dir;
    json_t *jobs, *problems; /* lists of what was added, and of what was not */
    json_int_t job;          /* the one being sent */
};

/* folder.c */

/* The names in a subfolder that match one of the patterns, in any letter case. The patterns end
 * with NULL. Returns a list of paths, empty if there is no such subfolder. */
json_t *import_find(struct import *import, const char *folder, const char *const *patterns,
                    struct error *err);

PRINTF_LIKE(2) void import_problem(struct import *import, const char *format, ...);

/* Returns 0 if the error is a problem with `path`, and tells it; otherwise -1. */
int import_forgive(struct import *import, const char *path, const struct error *err);

/* upload.c: the steps of the "import" request. They release the `fields` that they are given. */

int import_begin(struct import *import, const struct workline *line, bool is_finished,
                 struct error *err);
int import_send(struct import *import, const void *bytes, size_t size, struct error *err);

/* Tells the daemon what the bytes sent since the last call are. */
int import_take(struct import *import, json_t *fields, struct error *err);

/* Adds the job, and tells the user with `detail`. */
int import_end(struct import *import, json_t *fields, const char *detail, struct error *err);

/* checkpoints.c */

/* Sends what the folder holds for the line, and describes it. */
int import_saved_state(struct import *import, const struct workline *line, struct text *detail,
                       struct error *err);

/* results.c */

/* Every result line in the folder's files that match, as a list. */
json_t *import_read_results(struct import *import, const char *const *patterns, struct error *err);

/* Adds those of `results` that are neither `sent` nor `known` to the daemon, and unsent proofs.
 * `open_ids` has a key for each assignment that still has work to do. */
int import_results(struct import *import, json_t *results, json_t *sent, json_t *known,
                   const json_t *open_ids, struct error *err);
