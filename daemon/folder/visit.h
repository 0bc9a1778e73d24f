/* visit.h: all that one visit to the work folder does. It blocks on the disk, and shares nothing
 * with the loop thread while it runs. */
#pragma once

#include <stdbool.h>

#include "daemon/folder/worktodo.h"

enum { VISIT_JOBS_MAX = 1000 };

/* A file that passes between a job's folder and the work folder. */
struct transfer {
    uint64_t job;
    char *path;       /* in the job's folder; NULL if there is no such file */
    struct text name; /* in the work folder */
    size_t size;      /* of a start value */
    bool is_done;
};

struct visit {
    const char *folder;
    struct worktodo *worktodo;
    json_t *finished;                       /* the keys of the lines to remove */
    json_t *results;                        /* to append */
    struct transfer proofs[VISIT_JOBS_MAX]; /* one for each job that is being delivered */
    struct transfer start_values[VISIT_JOBS_MAX];
    size_t proof_count, start_value_count;

    /* What came of it. */
    enum worktodo_outcome outcome;
    struct worktodo_news news;
    bool has_appended;
    const char *locked; /* a file that another program held, or NULL */
    bool has_failed;
    struct error err;
};

void visit_run(struct visit *visit);
void visit_free(struct visit *visit);
